# Generated from deploy/chart by "make manifests". Do not edit.
---
apiVersion: v1
kind: Namespace
metadata:
  name: openshift-kube-descheduler-operator
  annotations:
    helm.sh/resource-policy: keep
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kubedeschedulers.operator.openshift.io
  annotations:
    helm.sh/resource-policy: keep
spec:
  group: operator.openshift.io
  scope: Namespaced
  names:
    kind: KubeDescheduler
    listKind: KubeDeschedulerList
    plural: kubedeschedulers
    singular: kubedescheduler
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Mode, type: string, jsonPath: .spec.mode}
        - {name: Profiles, type: string, jsonPath: .spec.profiles}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A balancing policy. virt-rebalancer reads the one named cluster in openshift-kube-descheduler-operator.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: self.metadata.name == 'cluster'
              message: only the KubeDescheduler named cluster is read
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              type: object
              properties:
                profiles:
                  description: The goals to work towards.
                  type: array
                  x-kubernetes-list-type: set
                  items:
                    type: string
                    enum:
                      - AffinityAndTaints
                      - CompactAndScale
                      - DevKubeVirtRelieveAndMigrate
                      - DevPreviewLongLifecycle
                      - EvictPodsWithLocalStorage
                      - EvictPodsWithPVC
                      - KubeVirtRelieveAndMigrate
                      - LifecycleAndUtilization
                      - LongLifecycle
                      - SoftTopologyAndDuplicates
                      - TopologyAndDuplicates
                deschedulingIntervalSeconds:
                  description: Seconds from one cycle to the next.
                  type: integer
                  format: int32
                  minimum: 1
                mode:
                  description: Automatic acts; Predictive only plans and reports.
                  type: string
                  default: Predictive
                  enum: [Automatic, Predictive]
                managementState:
                  description: Unmanaged pauses; Removed also takes the soft taints off. Force means Managed.
                  type: string
                  enum: [Managed, Unmanaged, Force, Removed]
                evictionLimits:
                  description: Bounds on the moves of one cycle.
                  type: object
                  properties:
                    total: {type: integer, format: int32, description: In the whole cluster.}
                    node: {type: integer, format: int32, description: From any one node.}
                logLevel:
                  description: Accepted, and without effect.
                  type: string
                  default: Normal
                  enum: ["", Normal, Debug, Trace, TraceAll]
                operatorLogLevel:
                  description: Accepted, and without effect.
                  type: string
                  default: Normal
                  enum: ["", Normal, Debug, Trace, TraceAll]
                observedConfig:
                  description: Accepted, and without effect.
                  type: object
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                unsupportedConfigOverrides:
                  description: Accepted, and without effect.
                  type: object
                  nullable: true
                  x-kubernetes-preserve-unknown-fields: true
                profileCustomizations:
                  description: Settings of the profiles.
                  type: object
                  properties:
                    namespaces:
                      description: Where workloads may be moved. Set one list at most.
                      type: object
                      properties:
                        included: {type: array, items: {type: string}}
                        excluded: {type: array, items: {type: string}}
                    podLifetime:
                      description: The age at which a pod is evicted, such as 24h.
                      type: string
                    thresholdPriority:
                      description: Workloads of this priority or more stay.
                      type: integer
                      format: int32
                    thresholdPriorityClassName:
                      description: A PriorityClass that stands for thresholdPriority.
                      type: string
                    devLowNodeUtilizationThresholds:
                      description: Fixed bounds for cool and hot, in percent. Low is 10/30, Medium 20/50, High 40/70.
                      type: string
                      enum: ["", Low, Medium, High]
                    devDeviationThresholds:
                      description: Bounds around the mean load. Low is 10 points, Medium 20, High 30; an asymmetric one calls all below the mean cool.
                      type: string
                      enum: ["", Low, Medium, High, AsymmetricLow, AsymmetricMedium, AsymmetricHigh]
                    devHighNodeUtilizationThresholds:
                      description: The use under which a node is emptied. Minimal is 10%, Modest 20%, Moderate 30%.
                      type: string
                      enum: ["", Minimal, Modest, Moderate]
                    devActualUtilizationProfile:
                      description: How load is measured. A name such as PrometheusCPUCombined, or "query:" and PromQL.
                      type: string
                    devEnableSoftTainter:
                      description: Concerns the PreferNoSchedule taints on busy nodes.
                      type: boolean
                    devEnableEvictionsInBackground:
                      description: Accepted, and without effect.
                      type: boolean
                    devMigrationCooldown:
                      description: How long a VM stays in place after a migration, such as 15m.
                      type: string
                    devMaxMigrationCooldown:
                      description: The longest that repeated migrations make that rest.
                      type: string
                    devMigrationHistoryWindow:
                      description: How long a migration counts towards that rest.
                      type: string
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
