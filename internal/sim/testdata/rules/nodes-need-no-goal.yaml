# A VM outside its nodes is moved although the policy has no goal.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    base: Empty
    workloadRules:
      - {name: licence, workloadSelector: tier=db, nodeSelector: licence=db}
hosts: [{name: plain, count: 2}, {name: licensed, labels: {licence: db}}]
vms: [{name: db, host: plain-1, labels: {tier: db}}, {name: web, host: plain-1}]
want: {moves: 1, moved: [{name: db, to: licensed, goal: Rules}], unblocked: true}
