# What 'config view' printed in the first release, which had no key base. It must always load without a warning.
apiVersion: virt-rebalancer.io/v1alpha1
ceilings:
  cpuPercent: 90
  memoryPercent: 90
cooldown:
  base: 15m
  max: 6h
  window: 48h
cost:
  bytesPerSecond: 1Gi
  gainPercentPerGiB: 0.01
goals:
  duplicates:
  - scope:
      protect:
        fromPriority: 2000000000
        localStorage: true
        pvc: true
  load:
    minGainPercent: 3
    profile: PrometheusCPUCombined
    scope:
      protect:
        fromPriority: 2000000000
        localStorage: false
        preferNoEviction: true
        pvc: false
    softTaints: true
    source: Prometheus
    thresholds:
      deviation: true
      highPercent: 10
      lowPercent: 0
  podAntiAffinity:
  - preferred: true
    required: false
    scope:
      protect:
        fromPriority: 2000000000
        localStorage: true
        pvc: true
  topologySpread:
  - doNotSchedule: true
    scheduleAnyway: true
    scope:
      protect:
        fromPriority: 2000000000
        localStorage: true
        pvc: true
interval: 1m
kind: RebalancePolicy
limits:
  perNode: 2
  perPlan: 100
  planningTime: 20s
  total: 5
loadHistory:
  long: 1h
  short: 5m
managementState: Managed
mode: Automatic
namespaces:
  exclude:
  - kube-system
  - hypershift
  - openshift
  - openshift-*
virtualizationNodesOnly: true
