# A VM that needs no licence gives way to one that does.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    workloadRules:
      - {name: licence, workloadSelector: tier=db, nodeSelector: licence=db}
hosts: [{name: plain, memoryGiB: 64}, {name: licensed, memoryGiB: 32, labels: {licence: db}}]
vms: [{name: db, host: plain, memoryGiB: 20, labels: {tier: db}}, {name: web, host: licensed, memoryGiB: 20}]
want: {moves: 2, first: {name: web}, moved: [{name: db, to: licensed}]}
