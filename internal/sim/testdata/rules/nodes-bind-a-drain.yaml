# A drain leaves a VM that has no other permitted host.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    workloadRules:
      - {name: licence, workloadSelector: tier=db, nodeSelector: licence=db}
hosts: [{name: plain}, {name: licensed, labels: {licence: db}}]
vms: [{name: db, host: licensed, labels: {tier: db}}, {name: web, host: licensed}]
drain: [licensed]
want: {moves: 1, blocked: [{name: db, reason: WorkloadRule, detail: licence}]}
