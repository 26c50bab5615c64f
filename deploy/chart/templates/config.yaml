{{- if .Values.config }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "virt-rebalancer.metadata" . | nindent 2 }}
data:
  policy.yaml: |
    {{- toYaml .Values.config | nindent 4 }}
{{- end }}
