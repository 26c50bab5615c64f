# Compaction does not begin a host that the budget would leave half empty.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    goals: {compact: {underusedPercent: {memory: 50}}}
    workloadRules:
      - {name: gentle, migrationsPerDay: 2}
hosts: [{name: a}, {name: b}]
vms: [{name: vm, hosts: {a: 3, b: 3}}]
want: {moves: 0, blocked: [{goal: Compact, reason: DailyBudgetSpent, detail: gentle}]}
