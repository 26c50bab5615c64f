# One profile may evict pods with local storage, which gives the other no such right.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: careful
        pluginConfig:
          - {name: RemovePodsViolatingNodeTaints}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
      - name: bold
        pluginConfig:
          - {name: DefaultEvictor, args: {evictLocalStoragePods: true}}
          - {name: RemovePodsHavingTooManyRestarts, args: {podRestartThreshold: 10}}
        plugins: {deschedule: {enabled: [RemovePodsHavingTooManyRestarts]}}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: new}]
pods:
  - {name: tainted, host: old, localStorage: true}
  - {name: restarting, host: new, localStorage: true, status: {restarts: 10}}
want: {moves: 1, moved: [{name: restarting, goal: Lifecycle}], blocked: [{name: tainted, goal: Rules, reason: Protected}]}
