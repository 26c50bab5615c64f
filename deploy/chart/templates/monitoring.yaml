{{- define "virt-rebalancer.monitoringMetadata" -}}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- merge (dict "app.kubernetes.io/name" "virt-rebalancer") (.Values.monitoring.labels | default dict) | toYaml | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: virt-rebalancer
  {{- include "virt-rebalancer.monitoringMetadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: virt-rebalancer
  endpoints:
    - port: metrics
      interval: 30s
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: virt-rebalancer
  {{- include "virt-rebalancer.monitoringMetadata" . | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | trim | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: virt-rebalancer-dashboard
  {{- include "virt-rebalancer.monitoringMetadata" . | nindent 2 }}
    grafana_dashboard: "1"
data:
  virt-rebalancer.json: |
    {{- .Files.Get "files/dashboard.json" | trim | nindent 4 }}
{{- end }}
