# Generated from deploy/chart by "make manifests". Do not edit.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: virt-rebalancer
  namespace: "virt-rebalancer"
  labels:
    app.kubernetes.io/name: virt-rebalancer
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
  - apiGroups: [virt-rebalancer.io]
    resources: [rebalancepolicies]
    resourceNames: [cluster]
    verbs: [get]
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
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: virt-rebalancer
  labels:
    app.kubernetes.io/name: virt-rebalancer
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: virt-rebalancer
subjects:
  - kind: ServiceAccount
    name: virt-rebalancer
    namespace: "virt-rebalancer"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: virt-rebalancer
  namespace: "virt-rebalancer"
  labels:
    app.kubernetes.io/name: virt-rebalancer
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
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: virt-rebalancer
  namespace: "virt-rebalancer"
  labels:
    app.kubernetes.io/name: virt-rebalancer
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: virt-rebalancer
subjects:
  - kind: ServiceAccount
    name: virt-rebalancer
    namespace: "virt-rebalancer"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: virt-rebalancer-moves
  namespace: "kube-system"
  labels:
    app.kubernetes.io/name: virt-rebalancer
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: virt-rebalancer-moves
subjects:
  - kind: ServiceAccount
    name: virt-rebalancer
    namespace: "virt-rebalancer"
---
# Roles for people. None is bound.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: virt-rebalancer-viewer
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
  - apiGroups: [virt-rebalancer.io]
    resources: [rebalancepolicies]
    resourceNames: [cluster]
    verbs: [get]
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
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstancemigrations]
    verbs: [get, list, watch]
  - apiGroups: [virt-rebalancer.io]
    resources: [rebalancepolicies, rebalanceplans]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [virt-rebalancer-history]
    verbs: [get]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [virt-rebalancer]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: virt-rebalancer-approver
  labels:
    app.kubernetes.io/name: virt-rebalancer
rules:
  - apiGroups: [virt-rebalancer.io]
    resources: [rebalanceplans]
    verbs: [get, list, watch, patch]
  # For `status`.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [virt-rebalancer]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: virt-rebalancer-pauser
  labels:
    app.kubernetes.io/name: virt-rebalancer
rules:
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [list]
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get, patch]
