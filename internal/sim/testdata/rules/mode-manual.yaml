# One database moves once it is approved, the other waits, and the rest is automatic.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    goals: {taints: [{}]}
    workloadRules:
      - {name: ask, workloadSelector: tier=db, mode: Manual}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: new}]
vms: [{name: db, hosts: {old: 2}, labels: {tier: db}}, {name: web, host: old}]
approve: [db-2]
approveAt: 10m
want: {moves: 2, first: {name: web}, waiting: 1}
