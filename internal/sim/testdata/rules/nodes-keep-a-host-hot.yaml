# Load does not take a VM off its only host, and names the rule.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    workloadRules:
      - {name: licence, workloadSelector: tier=db, nodeSelector: licence=db}
hosts: [{name: plain, count: 2}, {name: licensed, labels: {licence: db}}]
vms: [{name: db, hosts: {licensed: 4}, cores: 16, busy: 12, labels: {tier: db}}, {name: web, host: plain-1}]
want: {moves: 0, blocked: [{name: db, goal: Load, reason: WorkloadRule, detail: licence}]}
