# Roles for people. None is bound.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: virt-rebalancer-viewer
  labels:
    app.kubernetes.io/name: virt-rebalancer
rules:
  {{- include "virt-rebalancer.reading" . | nindent 2 }}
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
