# An owner with too few pods keeps them. A migration takes nothing down.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: DefaultEvictor, args: {minReplicas: 2}}
          - {name: RemovePodsViolatingNodeTaints}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: new}]
vms: [{name: guest, host: old}]
pods: [{name: single, host: old}, {name: pair, hosts: {old: 1, new: 1}}]
want: {moves: 2, moved: [{name: guest}, {name: pair}], blocked: [{name: single, reason: Protected}]}
