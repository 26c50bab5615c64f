# With no host to go to, the VM stays and the rule is named.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    workloadRules:
      - {name: licence, workloadSelector: tier=db, nodeSelector: licence=db}
hosts: [{name: plain, count: 2}]
vms: [{name: db, host: plain-1, labels: {tier: db}}]
want: {moves: 0, blocked: [{name: db, goal: Rules, reason: WorkloadRule, detail: licence}]}
