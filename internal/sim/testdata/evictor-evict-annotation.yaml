# The annotation lifts the evictor's protections, but no hold, budget or namespace rule. A VM that has it is still migrated.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: DefaultEvictor, args: {priorityThreshold: {value: 1000}, minReplicas: 2, labelSelector: {matchLabels: {tier: front}}}}
          - {name: RemovePodsViolatingNodeTaints, args: {namespaces: {exclude: [payments]}}}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: new}]
vms: [{name: guest, host: old, priority: 1000, annotations: &evict {descheduler.alpha.kubernetes.io/evict: ""}}]
pods:
  - {name: willing, host: old, priority: 1000, localStorage: true, annotations: *evict}
  - {name: silent, host: old, priority: 1000, localStorage: true}
  - {name: held, host: old, hold: true, annotations: *evict}
  - {name: guarded, host: old, maxUnavailable: 0, annotations: *evict}
  - {name: excluded, namespace: payments, host: old, annotations: *evict}
want: {moves: 2, moved: [{name: guest, action: Migrate}, {name: willing, action: Evict}]}
