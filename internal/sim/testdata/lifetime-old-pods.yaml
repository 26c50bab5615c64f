# Old pods are renewed, one of an owner at a time. A migration would not renew a guest.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: PodLifeTime, args: {maxPodLifeTimeSeconds: 86400}}
        plugins: {deschedule: {enabled: [PodLifeTime]}}
hosts: [{name: host, count: 2}]
vms: [{name: guest, host: host-1, age: 100h}]
pods:
  - {name: old, hosts: {host-1: 1, host-2: 1}, age: 25h}
  - {name: young, host: host-1, age: 1h}
  - {name: bare, host: host-1, owner: None}
  - {name: agent, host: host-1, owner: DaemonSet}
want:
  firstWave: 1
  moves: 2
  moved: [{name: old, action: Evict, goal: Lifecycle, result: Succeeded}, {name: old, result: Succeeded}]
