# No host would take the replacement, not even its own.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: PodLifeTime, args: {maxPodLifeTimeSeconds: 86400}}
        plugins: {deschedule: {enabled: [PodLifeTime]}}
hosts: [{name: home, cordoned: true}, {name: tiny, memoryGiB: 2}]
pods: [{name: web, host: home, memoryGiB: 8}]
want: {moves: 0, blocked: [{name: web, goal: Lifecycle}]}
