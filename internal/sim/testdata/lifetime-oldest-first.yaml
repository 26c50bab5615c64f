# The limit leaves room for one, and names would choose the other.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    maxNoOfPodsToEvictTotal: 1
    profiles:
      - name: main
        pluginConfig:
          - {name: PodLifeTime, args: {maxPodLifeTimeSeconds: 86400}}
        plugins: {deschedule: {enabled: [PodLifeTime]}}
hosts: [{name: host, count: 2}]
pods: [{name: a-old, host: host-1, age: 30h}, {name: b-older, host: host-1, age: 60h}]
want: {firstWave: 1, moves: 2, first: {name: b-older}}
