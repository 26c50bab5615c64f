# The label that both require moves to another host.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingNodeAffinity, args: {nodeAffinityType: [requiredDuringSchedulingIgnoredDuringExecution]}}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeAffinity]}}
for: 1h
hosts:
  - {name: first, labels: {role: ingress}, changes: [{at: 10m, remove: [role]}]}
  - {name: bystander}
  - {name: second, changes: [{at: 20m, labels: {role: ingress}}]}
vms: [{name: gateway, host: first, nodeSelector: {role: ingress}}]
pods:
  - name: router
    host: first
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms: [{matchExpressions: [{key: role, operator: In, values: [ingress]}]}]
want:
  firstWave: 0
  moves: 2
  moved:
    - {name: gateway, action: Migrate, goal: Rules, landed: second}
    - {name: router, action: Evict, goal: Rules, landed: second}
  blocked: [{name: gateway, reason: NodeSelectorMismatch}, {name: router, reason: NodeSelectorMismatch}]
