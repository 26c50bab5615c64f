{{- if eq .Values.kind "CronJob" }}
{{- if or .Values.monitoring.serviceMonitor .Values.monitoring.alerts .Values.monitoring.dashboard }}
{{- fail "a CronJob exports no metrics: switch monitoring off, or set kind to Deployment" }}
{{- end }}
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "virt-rebalancer.metadata" . | nindent 2 }}
spec:
  schedule: {{ .Values.cronJob.schedule | quote }}
  suspend: {{ .Values.cronJob.suspend }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # The next run is the retry.
      backoffLimit: 0
      template:
        metadata:
          labels:
            app.kubernetes.io/name: virt-rebalancer
            app.kubernetes.io/component: cycle
          {{- with .Values.podAnnotations }}
          annotations:
            {{- toYaml . | nindent 12 }}
          {{- end }}
        spec:
          serviceAccountName: virt-rebalancer
          restartPolicy: Never
          {{- include "virt-rebalancer.pod" . | nindent 10 }}
          containers:
            - {{ include "virt-rebalancer.container" . | indent 14 | trim }}
              args:
                - rebalance
                - --keep-taints
                {{- with include "virt-rebalancer.args" . }}{{ . | nindent 16 }}{{ end }}
          {{- with include "virt-rebalancer.files" . }}{{ . | indent 10 }}{{ end }}
{{- end }}
