# The host is tainted after half an hour.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingNodeTaints}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
for: 1h
hosts: [{name: old, changes: [{at: 30m, taints: [{key: retired, effect: NoSchedule}]}]}, {name: new}]
vms: [{name: guest, host: old}]
pods: [{name: web, host: old}]
want: {firstWave: 0, moves: 2, moved: [{name: guest, landed: new}, {name: web, landed: new}], settledBy: 32m}
