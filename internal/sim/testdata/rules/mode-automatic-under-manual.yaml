# A rule frees some workloads from a policy that asks for approval.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    goals: {taints: [{}]}
    mode: Manual
    workloadRules:
      - {name: free, workloadSelector: tier!=db, mode: Automatic}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: new}]
vms: [{name: db, hosts: {old: 2}, labels: {tier: db}}, {name: web, host: old}]
want: {moves: 1, first: {name: web}, waiting: 2}
