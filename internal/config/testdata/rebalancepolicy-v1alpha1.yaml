apiVersion: virt-rebalancer.io/v1alpha1
kind: RebalancePolicy
base: Empty
mode: Predictive
managementState: Managed
interval: 1m30s
nodeSelector: pool in (a,b)
virtualizationNodesOnly: true
hostGroupLabel: example.com/rack
hostGroups: [{name: r1, min: 2, max: 8, priority: 10}]
namespaces: {include: [clusters-*], exclude: [clusters-test]}
limits: {total: 4, perNode: 1, perNamespace: 2, perPlan: 50, planningTime: 15s}
ceilings: {cpuPercent: 80, memoryPercent: 85.5}
cooldown: {base: 10m, max: 2h, window: 24h}
cost: {bytesPerSecond: 500Mi, gainPercentPerGiB: 0.02}
loadHistory: {short: 2m, long: 30m}
evictionGracePeriod: 0s
prometheus:
  url: https://prometheus.example
  tokenSecret: {namespace: monitoring, name: reader}
  labelMatcher: cluster="prod"
  headers: {X-Scope-OrgID: xxxxx}
hostPassthrough: {allowUnknownCPU: true}
schedulers:
  - name: packer
    scoring: MostAllocated
    percentageOfNodesToScore: 50
    defaultingType: List
    defaultConstraints: [{topologyKey: zone, maxSkew: 2, whenUnsatisfiable: ScheduleAnyway}]
placement:
  serviceAffinity: [region]
  labelsPresence: [{labels: [retiring], presence: false}]
  serviceAntiAffinity: [{label: zone, weight: 2}]
  labelPreference: [{label: ssd, presence: true, weight: 3}]
goals:
  taints:
    - preferNoSchedule: true
      include: [dedicated=db]
      exclude: [maintenance]
      scope:
        namespaces: {include: [clusters-blue], exclude: [clusters-red]}
        namespaceSelector: team=shop
        workloadSelector: tier!=db
        destinationSelector: "!retiring"
        protect:
          unlessSelected: movable
          fromPriority: none
          fromPriorityClass: high
          youngerThan: 5m
          localStorage: false
          pvc: true
          pvcStorageClasses: [local]
          preferNoEviction: true
          withoutDisruptionBudget: true
          fewerReplicasThan: 2
          daemonSetPods: false
          failedBarePods: false
          vitalPods: false
  nodeAffinity:
    - required: true
      preferred: true
      scope: &scope
        protect: {fromPriority: 1000, localStorage: true, pvc: false}
  topologySpread: [{doNotSchedule: false, scheduleAnyway: true, scope: *scope}]
  podAntiAffinity: [{required: false, preferred: true, scope: *scope}]
  duplicates: [{excludeOwnerKinds: [Job], scope: *scope}]
  load:
    source: Prometheus
    profile: Query
    query: node_busy
    thresholds: {lowPercent: 5, highPercent: 15, deviation: true}
    resourceThresholds: {cpu: {lowPercent: 20, highPercent: 50}}
    moreCoolNodesThan: 1
    limitPerNode: 3
    softTaints: false
    minGainPercent: 4
    scope: *scope
  compact:
    underusedPercent: {cpu: 10, example.com/gpu: 0}
    moreUnderusedNodesThan: 2
    onlyRequesting: true
    scope: *scope
  lifetime:
    - olderThan: 168h
      states: [Pending]
      conditions: [{type: Ready, status: "False", reason: PodCompleted, unchangedFor: 1h}]
      exitCodes: [1]
      includeOwnerKinds: [Job]
      excludeOwnerKinds: [StatefulSet]
      initContainers: true
      ephemeralContainers: true
      scope: *scope
  restarts: [{threshold: 10, initContainers: true, states: [CrashLoopBackOff], scope: *scope}]
  failedPods:
    - {olderThan: 1h, reasons: [OutOfcpu], exitCodes: [137], excludeOwnerKinds: [Job], initContainers: true, scope: *scope}
