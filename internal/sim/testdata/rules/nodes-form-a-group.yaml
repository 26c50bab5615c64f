# Hosts whose VMs can go nowhere else are compared with one another.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    workloadRules:
      - {name: licence, workloadSelector: tier=db, nodeSelector: licence=db}
hosts: [{name: plain, count: 3}, {name: licensed, count: 2, labels: {licence: db}}]
vms: [{name: db, hosts: {licensed-1: 4, licensed-2: 4}, cores: 16, busy: 12, labels: {tier: db}}]
want: {moves: 0, unblocked: true}
