# Each namespace has a budget of its own, which returns after a day.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    goals: {taints: [{}]}
    workloadRules:
      - {name: gentle, migrationsPerDay: 2}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: new}]
vms: [{name: a, namespace: blue, hosts: {old: 5}}, {name: b, namespace: green, hosts: {old: 2}}]
for: 30h
every: 20m
want: {moves: 6, spread: {a: [4, 1]}, blocked: [{name: a, reason: DailyBudgetSpent, detail: gentle}]}
