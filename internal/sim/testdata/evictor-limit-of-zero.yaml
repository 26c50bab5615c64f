# A limit of zero allows nothing.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    maxNoOfPodsToEvictTotal: 0
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingNodeTaints}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: new}]
vms: [{name: guest, host: old}]
pods: [{name: web, host: old}]
want: {moves: 0, blocked: [{name: guest, reason: LimitReached}, {name: web, reason: LimitReached}]}
