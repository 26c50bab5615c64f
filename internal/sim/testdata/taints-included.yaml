# A taint is named by its key, or by key and value.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingNodeTaints, args: {includedTaints: [retired, team=red]}}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
hosts:
  - {name: keyed, taints: [{key: retired, value: soon, effect: NoSchedule}]}
  - {name: valued, taints: [{key: team, value: red, effect: NoSchedule}]}
  - {name: other-value, taints: [{key: team, value: blue, effect: NoSchedule}]}
  - {name: soft, taints: [{key: ageing, effect: PreferNoSchedule}]}
  - {name: clean}
vms: [{name: guest, hosts: {keyed: 1, valued: 1, other-value: 1, soft: 1}}]
pods: [{name: web, hosts: {keyed: 1, valued: 1, other-value: 1, soft: 1}}]
want: {moves: 4, never: [{from: other-value}, {from: soft}]}
