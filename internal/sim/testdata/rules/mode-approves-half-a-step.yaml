# Approving the move that makes room does not approve the one that takes it.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    workloadRules:
      - {name: licence, workloadSelector: tier=db, nodeSelector: licence=db}
      - {name: ask, workloadSelector: tier=db, mode: Manual}
hosts: [{name: plain, memoryGiB: 64}, {name: licensed, memoryGiB: 32, labels: {licence: db}}]
vms: [{name: db, host: plain, memoryGiB: 20, labels: {tier: db}}, {name: web, host: licensed, memoryGiB: 20}]
approve: [web]
want: {moves: 1, waiting: 1}
