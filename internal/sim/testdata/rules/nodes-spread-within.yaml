# A pool is spread over the hosts that it may use, and the others are no problem.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    workloadRules:
      - {name: licence, workloadSelector: tier=db, nodeSelector: licence=db}
hosts: [{name: plain, count: 3}, {name: licensed, count: 2, labels: {licence: db}}]
vms: [{name: db, hosts: {licensed-1: 5, plain-1: 1}, pool: Spread, labels: {tier: db}}]
want: {moves: 3, spread: {db: [3, 3]}, unblocked: true}
