# Balances VMs among hosts of one type, and keeps each node pool spread out.
# yaml-language-server: $schema=../docs/rebalancepolicy.schema.json
apiVersion: virt-rebalancer.io/v1alpha1
kind: RebalancePolicy
metadata: {name: cluster}
base: BuiltIn
hostGroupLabel: node.kubernetes.io/instance-type
namespaces:
  include: [clusters-*]
cost:
  bytesPerSecond: 1.25G # a migration network of 10 Gbit/s
goals:
  load:
    profile: PrometheusCPUUsage
    # Hot is over 15 points above the mean of its group, and cool is 5 below it.
    thresholds: {deviation: true, lowPercent: 5, highPercent: 15}
