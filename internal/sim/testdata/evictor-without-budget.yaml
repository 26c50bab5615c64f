# Only a pod under a budget may be evicted.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: DefaultEvictor, args: {podProtections: {extraEnabled: [PodsWithoutPDB]}}}
          - {name: RemovePodsViolatingNodeTaints}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: new}]
vms: [{name: guest, host: old}]
pods: [{name: covered, hosts: {old: 1, new: 1}, maxUnavailable: 1}, {name: uncovered, host: old}]
want: {moves: 2, moved: [{name: guest}, {name: covered}], blocked: [{name: uncovered, reason: Protected}]}
