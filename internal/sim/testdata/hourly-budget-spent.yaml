# Three migrations an hour: the second wave gets what is left, and the rest wait.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    goals: {taints: [{}]}
    limits: {migrationsPerHour: 3}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: new}]
vms: [{name: guest, hosts: {old: 5}}]
for: 59m
want: {moves: 3, blocked: [{reason: HourlyBudgetSpent, detail: this plan takes}, {reason: HourlyBudgetSpent, detail: may start in}]}
