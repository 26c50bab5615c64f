# One softly tainted host is no refuge from another.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingNodeTaints, args: {includePreferNoSchedule: true}}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
hosts: [{name: soft, count: 2, taints: [{key: ageing, effect: PreferNoSchedule}]}, {name: clean}]
vms: [{name: guest, host: soft-1}]
pods: [{name: web, host: soft-1}]
want: {moves: 2, moved: [{name: guest, landed: clean}, {name: web, landed: clean}]}
