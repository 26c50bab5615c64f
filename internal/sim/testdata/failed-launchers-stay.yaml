# A failed migration leaves a Failed launcher pod, which is never evicted.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingNodeTaints}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
      - name: tidy
        pluginConfig:
          - {name: DefaultEvictor, args: {evictLocalStoragePods: true, evictFailedBarePods: true}}
          - {name: RemoveFailedPods, args: {minPodLifetimeSeconds: 1}}
        plugins: {deschedule: {enabled: [RemoveFailedPods]}}
for: 2h
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: new}]
vms: [{name: guest, host: old, failures: 1}]
want: {moves: 2, moved: [{result: Failed}, {result: Succeeded}], never: [{action: Evict}]}
