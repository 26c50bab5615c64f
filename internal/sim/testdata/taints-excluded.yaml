# PreferNoSchedule does not count unless the policy says so.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingNodeTaints, args: {excludedTaints: [retired, team=red]}}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
hosts:
  - {name: keyed, taints: [{key: retired, value: soon, effect: NoSchedule}]}
  - {name: valued, taints: [{key: team, value: red, effect: NoSchedule}]}
  - {name: other-value, taints: [{key: team, value: blue, effect: NoSchedule}]}
  - {name: soft, taints: [{key: ageing, effect: PreferNoSchedule}]}
  - {name: clean}
vms: [{name: guest, hosts: {keyed: 1, valued: 1, other-value: 1, soft: 1}}]
pods: [{name: web, hosts: {keyed: 1, valued: 1, other-value: 1, soft: 1}}]
want: {moves: 2, moved: [{name: guest, from: other-value}, {name: web, from: other-value}]}
