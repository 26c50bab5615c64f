# Reads this cluster's load from a Mimir that holds several clusters.
# yaml-language-server: $schema=../docs/rebalancepolicy.schema.json
apiVersion: virt-rebalancer.io/v1alpha1
kind: RebalancePolicy
metadata: {name: cluster}
base: BuiltIn
prometheus:
  url: https://mimir.example/prometheus
  labelMatcher: cluster="prod"
  headers:
    X-Scope-OrgID: platform
