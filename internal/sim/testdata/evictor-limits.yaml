# The limits cut the work into waves, for VMs and pods together.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    maxNoOfPodsToEvictPerNode: 1
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingNodeTaints}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
hosts: [{name: old, count: 2, taints: [{key: retired, effect: NoSchedule}]}, {name: new}]
vms: [{name: guest, hosts: {old-1: 1, old-2: 1}}]
pods: [{name: web, host: old-1}, {name: api, host: old-2}]
want: {firstWave: 2, moves: 4}
