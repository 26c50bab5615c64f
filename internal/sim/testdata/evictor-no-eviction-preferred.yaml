# By default the annotation binds only a VM.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingNodeTaints}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: new}]
vms: [{name: guest, host: old, annotations: {descheduler.alpha.kubernetes.io/prefer-no-eviction: ""}}]
pods: [{name: web, host: old, annotations: {descheduler.alpha.kubernetes.io/prefer-no-eviction: ""}}]
want: {moves: 1, moved: [{name: web}], blocked: [{name: guest, reason: Held}]}
