apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "virt-rebalancer.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: virt-rebalancer
  labels:
    app.kubernetes.io/name: virt-rebalancer
rules:
  # What placement depends on.
  - apiGroups: [""]
    resources: [namespaces, nodes, pods]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes, resourcequotas, services]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [csinodes]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [get, list, watch]
  - apiGroups: [kubevirt.io]
    resources: [kubevirts]
    verbs: [list, watch]
  - apiGroups: [migrations.kubevirt.io]
    resources: [migrationpolicies]
    verbs: [list, watch]
  # On OpenShift: the default node selector, and whether the scheduler packs.
  - apiGroups: [config.openshift.io]
    resources: [schedulers]
    verbs: [list, watch]
  # Optional: which VMs HyperShift is about to delete, and how far its pools may grow.
  - apiGroups: [hypershift.openshift.io]
    resources: [hostedclusters, nodepools]
    verbs: [list, watch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machines]
    verbs: [list, watch]
  # Load, where the policy reads it from metrics-server.
  - apiGroups: [metrics.k8s.io]
    resources: [nodes, pods]
    verbs: [list]
  # Moves, soft taints, and the Events that explain them.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstancemigrations]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  # The policy, OpenShift's descheduler and its Prometheus. Their namespaces may not
  # exist yet, so a Role there cannot grant these.
  - apiGroups: [operator.openshift.io]
    resources: [kubedeschedulers]
    resourceNames: [cluster]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [descheduler, softtainter]
    verbs: [get]
  - apiGroups: [route.openshift.io]
    resources: [routes]
    resourceNames: [thanos-querier, prometheus-k8s]
    verbs: [get]
---
{{ include "virt-rebalancer.binding" (dict "kind" "ClusterRole" "name" "virt-rebalancer" "namespace" .Release.Namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "virt-rebalancer.metadata" . | nindent 2 }}
rules:
  # A right to create cannot be limited by name.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [virt-rebalancer-history]
    verbs: [get, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [virt-rebalancer]
    verbs: [get]
---
{{ include "virt-rebalancer.binding" (dict "kind" "Role" "name" "virt-rebalancer" "namespace" .Release.Namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: virt-rebalancer-moves
  namespace: kube-system
  labels:
    app.kubernetes.io/name: virt-rebalancer
rules:
  # The lock through which all who start moves take turns. It is created by PUT, which a name does limit.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [virt-rebalancer-moves]
    verbs: [get, create, update, delete]
---
{{ include "virt-rebalancer.binding" (dict "kind" "Role" "name" "virt-rebalancer-moves" "namespace" "kube-system" "accountNamespace" .Release.Namespace) }}
