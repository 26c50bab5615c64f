# The budget counts migrations, and leaves evictions alone.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    goals: {taints: [{}]}
    limits: {migrationsPerHour: 0}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: new}]
vms: [{name: guest, hosts: {old: 5}}]
pods: [{name: web, host: old}]
want: {moves: 1, moved: [{action: Evict}], blocked: [{name: guest, reason: HourlyBudgetSpent}]}
