# The annotation binds pods too.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: DefaultEvictor, args: {noEvictionPolicy: Mandatory}}
          - {name: RemovePodsViolatingNodeTaints}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: new}]
vms: [{name: guest, host: old, annotations: {descheduler.alpha.kubernetes.io/prefer-no-eviction: ""}}]
pods: [{name: web, host: old, annotations: {descheduler.alpha.kubernetes.io/prefer-no-eviction: ""}}]
want: {moves: 0, blocked: [{name: guest, reason: Held}, {name: web}]}
