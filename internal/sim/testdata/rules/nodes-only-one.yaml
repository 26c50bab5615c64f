# A pool that a rule keeps on one host cannot be spread, and the rule is named.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    workloadRules:
      - {name: licence, workloadSelector: tier=db, nodeSelector: licence=db}
hosts: [{name: plain}, {name: licensed, labels: {licence: db}}]
vms: [{name: db, hosts: {licensed: 3}, pool: Spread, labels: {tier: db}}]
want: {moves: 0, blocked: [{goal: Spread, reason: WorkloadRule, detail: licence}]}
