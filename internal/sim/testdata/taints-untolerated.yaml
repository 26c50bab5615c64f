# Whatever does not tolerate the taint leaves, if it can be replaced elsewhere.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingNodeTaints}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: new}]
vms:
  - {name: guest, host: old, evictionStrategy: None}
  - {name: tolerant-guest, host: old, tolerations: [{key: retired, operator: Exists}]}
pods:
  - {name: web, host: old}
  - {name: tolerant, host: old, tolerations: [{key: retired, operator: Exists}]}
  - {name: agent, host: old, owner: DaemonSet}
  - {name: bare, host: old, owner: None}
want:
  moves: 2
  moved:
    - {name: guest, action: Migrate, goal: Rules, landed: new}
    - {name: web, action: Evict, goal: Rules, landed: new}
