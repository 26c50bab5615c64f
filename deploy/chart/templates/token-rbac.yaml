{{- with .Values.prometheus.configTokenSecret }}
{{- if .name }}
{{- $namespace := .namespace | default $.Release.Namespace }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: virt-rebalancer-prometheus-token
  namespace: {{ $namespace | quote }}
  labels:
    app.kubernetes.io/name: virt-rebalancer
rules:
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ .name | quote }}]
    verbs: [get]
---
{{ include "virt-rebalancer.binding" (dict "kind" "Role" "name" "virt-rebalancer-prometheus-token" "namespace" $namespace "accountNamespace" $.Release.Namespace) }}
{{- end }}
{{- end }}
