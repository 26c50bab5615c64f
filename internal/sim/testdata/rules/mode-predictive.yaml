# The strictest rule holds, and a Predictive move cannot be approved.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    goals: {taints: [{}]}
    workloadRules:
      - {name: ask, workloadSelector: tier=db, mode: Manual}
      - {name: watch, workloadSelector: tier=db, mode: Predictive}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: new}]
vms: [{name: db, hosts: {old: 2}, labels: {tier: db}}, {name: web, host: old}]
approve: [db-1, db-2]
want: {moves: 1, waiting: 2}
