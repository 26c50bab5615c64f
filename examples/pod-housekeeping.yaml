# Puts pods back where their rules say, pulls replicas apart after an upgrade, and renews those that are stuck.
# yaml-language-server: $schema=../docs/rebalancepolicy.schema.json
apiVersion: virt-rebalancer.io/v1alpha1
kind: RebalancePolicy
metadata: {name: cluster}
base: BuiltIn
interval: 10m
virtualizationNodesOnly: false
limits: {total: 10, perNamespace: 2}
goals:
  load: {enabled: false}
  taints:
    - {}
  podAntiAffinity:
    - preferred: true
      scope: &replicated
        protect: {localStorage: false, fewerReplicasThan: 2}
  restarts:
    - threshold: 20
      states: [CrashLoopBackOff]
      scope: *replicated
  failedPods:
    - olderThan: 24h
      excludeOwnerKinds: [Job]
