{{- if .Values.openshift.enabled }}
# Lets virt-rebalancer query the cluster's Prometheus.
{{ include "virt-rebalancer.binding" (dict "kind" "ClusterRole" "name" "virt-rebalancer-monitoring-view" "role" "cluster-monitoring-view" "namespace" .Release.Namespace) }}
{{- if eq .Values.kind "Deployment" }}
---
# Lets Prometheus find virt-rebalancer's pods to scrape.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: virt-rebalancer-scrape
  namespace: {{ .Release.Namespace | quote }}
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
{{ include "virt-rebalancer.binding" (dict "kind" "Role" "name" "virt-rebalancer-scrape" "account" "prometheus-k8s" "accountNamespace" "openshift-monitoring" "namespace" .Release.Namespace) }}
{{- end }}
{{- end }}
