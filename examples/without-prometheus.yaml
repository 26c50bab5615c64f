# Balances by the load that metrics-server reports.
# yaml-language-server: $schema=../docs/rebalancepolicy.schema.json
apiVersion: virt-rebalancer.io/v1alpha1
kind: RebalancePolicy
metadata: {name: cluster}
base: BuiltIn
limits: {total: 3, perNode: 1}
goals:
  load:
    source: MetricsServer
    resourceThresholds:
      cpu: {lowPercent: 40, highPercent: 70}
      memory: {lowPercent: 60, highPercent: 80}
