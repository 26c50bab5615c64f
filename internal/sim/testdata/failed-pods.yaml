# A failed pod goes after an hour. The launchers that migrations left behind are KubeVirt's to collect.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemoveFailedPods}
        plugins: {deschedule: {enabled: [RemoveFailedPods]}}
for: 20m
hosts: [{name: host, count: 2}]
vms: [{name: guest, host: host-1, migratedAgo: 20h}]
pods:
  - {name: failed, hosts: {host-1: 2}, owner: Job, age: 2h, status: {phase: Failed}}
  - {name: just-failed, host: host-1, owner: Job, age: 10m, status: {phase: Failed}}
  - {name: completed, host: host-1, owner: Job, status: {phase: Succeeded}}
  - {name: bare, host: host-1, owner: None, status: {phase: Failed}}
  - {name: healthy, host: host-1}
want: {moves: 2, moved: [{name: failed, action: Evict, goal: Lifecycle, result: Succeeded}, {name: failed}]}
