# The built-in policy, but nothing moves until it is approved.
# yaml-language-server: $schema=../docs/rebalancepolicy.schema.json
apiVersion: virt-rebalancer.io/v1alpha1
kind: RebalancePolicy
metadata: {name: cluster}
base: BuiltIn
mode: Manual
