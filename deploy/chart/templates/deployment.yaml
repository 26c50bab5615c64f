{{- if eq .Values.kind "Deployment" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "virt-rebalancer.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "virt-rebalancer.controllerLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "virt-rebalancer.controllerLabels" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: virt-rebalancer
      terminationGracePeriodSeconds: 60
      {{- include "virt-rebalancer.pod" . | nindent 6 }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "virt-rebalancer.controllerLabels" . | nindent 20 }}
      containers:
        - {{ include "virt-rebalancer.container" . | indent 10 | trim }}
          args:
            - run
            {{- with include "virt-rebalancer.args" . }}{{ . | nindent 12 }}{{ end }}
          ports:
            - name: metrics
              containerPort: 8080
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
      {{- with include "virt-rebalancer.files" . }}{{ . | indent 6 }}{{ end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "virt-rebalancer.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "virt-rebalancer.controllerLabels" . | nindent 4 }}
  ports:
    - name: metrics
      port: 8080
      targetPort: metrics
{{- end }}
