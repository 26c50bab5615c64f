# Every host has the soft taint, so no move would mend anything.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingNodeTaints, args: {includePreferNoSchedule: true}}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
hosts: [{name: soft, count: 2, taints: [{key: ageing, effect: PreferNoSchedule}]}]
vms: [{name: guest, host: soft-1}]
pods: [{name: web, host: soft-1}]
want: {moves: 0, blocked: [{name: guest, goal: Rules}, {name: web, goal: Rules}]}
