# Generated from deploy/chart by "make manifests". Do not edit.
---
# Lets virt-rebalancer query the cluster's Prometheus.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: virt-rebalancer-monitoring-view
  labels:
    app.kubernetes.io/name: virt-rebalancer
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cluster-monitoring-view
subjects:
  - kind: ServiceAccount
    name: virt-rebalancer
    namespace: "virt-rebalancer"
---
# Lets Prometheus find virt-rebalancer's pods to scrape.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: virt-rebalancer-scrape
  namespace: "virt-rebalancer"
  labels:
    app.kubernetes.io/name: virt-rebalancer
rules:
  - apiGroups: [""]
    resources: [endpoints, pods, services]
    verbs: [get, list, watch]
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: virt-rebalancer-scrape
  namespace: "virt-rebalancer"
  labels:
    app.kubernetes.io/name: virt-rebalancer
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: virt-rebalancer-scrape
subjects:
  - kind: ServiceAccount
    name: prometheus-k8s
    namespace: "openshift-monitoring"
