# Each migration counts for an hour, after which the rest follow.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    goals: {taints: [{}]}
    limits: {migrationsPerHour: 3}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: new}]
vms: [{name: guest, hosts: {old: 5}}]
for: 2h
want: {moves: 5, settledBy: 61m}
