# Moves less, and leaves more room. It sets no goals, so it adjusts the built-in policy, or a config given before it.
# yaml-language-server: $schema=../docs/rebalancepolicy.schema.json
apiVersion: virt-rebalancer.io/v1alpha1
kind: RebalancePolicy
metadata: {name: cluster}
base: BuiltIn
limits: {total: 2, perNode: 1}
ceilings: {cpuPercent: 75, memoryPercent: 85}
cooldown: {base: 1h, max: 12h}
namespaces:
  exclude: [databases]
