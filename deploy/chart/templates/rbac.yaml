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
  {{- include "virt-rebalancer.reading" . | nindent 2 }}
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
