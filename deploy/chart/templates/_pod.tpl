{{/* Names are fixed: two installations in one cluster would fight, so the second must fail. */}}
{{- define "virt-rebalancer.metadata" -}}
name: virt-rebalancer
namespace: {{ .Release.Namespace | quote }}
labels:
  app.kubernetes.io/name: virt-rebalancer
{{- end }}

{{- define "virt-rebalancer.controllerLabels" -}}
app.kubernetes.io/name: virt-rebalancer
app.kubernetes.io/component: controller
{{- end }}

{{/* No user is named: the image has one, and OpenShift assigns its own. */}}
{{- define "virt-rebalancer.pod" -}}
securityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
{{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
{{- with get $.Values $field }}
{{ dict $field . | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "virt-rebalancer.container" -}}
{{- $image := .Values.image -}}
name: virt-rebalancer
{{- if $image.digest }}
image: "{{ $image.repository }}@{{ $image.digest }}"
{{- else }}
image: "{{ $image.repository }}:{{ $image.tag | default .Chart.AppVersion }}"
{{- end }}
imagePullPolicy: {{ $image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- with .Values.resources }}
resources:
  {{- toYaml . | nindent 2 }}
{{- end }}
env:
  - name: POD_NAMESPACE
    valueFrom:
      fieldRef:
        fieldPath: metadata.namespace
  {{- with .Values.extraEnv }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{/* What follows the command, for both `run` and `rebalance`. */}}
{{- define "virt-rebalancer.args" -}}
{{- $args := list }}
{{- if .Values.config }}{{ $args = append $args "--config=/etc/virt-rebalancer/config/policy.yaml" }}{{ end }}
{{- with .Values.mode }}{{ $args = append $args (print "--mode=" .) }}{{ end }}
{{- with .Values.prometheus }}
  {{- if and .tokenSecret .useServiceAccountToken }}
    {{- fail "set prometheus.tokenSecret or prometheus.useServiceAccountToken, not both" }}
  {{- end }}
  {{- with .url }}{{ $args = append $args (print "--prometheus-url=" .) }}{{ end }}
  {{- if .useServiceAccountToken }}
    {{- $args = append $args "--prometheus-token-file=/var/run/secrets/kubernetes.io/serviceaccount/token" }}
  {{- end }}
  {{- if .tokenSecret }}{{ $args = append $args "--prometheus-token-file=/etc/virt-rebalancer/token/token" }}{{ end }}
  {{- if .caSecret }}{{ $args = append $args "--prometheus-ca-file=/etc/virt-rebalancer/ca/ca.crt" }}{{ end }}
  {{- if .clientCertSecret }}
    {{- $args = append $args "--prometheus-cert-file=/etc/virt-rebalancer/client/tls.crt" }}
    {{- $args = append $args "--prometheus-key-file=/etc/virt-rebalancer/client/tls.key" }}
  {{- end }}
  {{- with .labelMatcher }}{{ $args = append $args (print "--prometheus-label-matcher=" .) }}{{ end }}
  {{- range $name, $value := .headers }}{{ $args = append $args (print "--prometheus-header=" $name "=" $value) }}{{ end }}
  {{- with .headersSecret }}
    {{- if ne (empty .name) (empty .keys) }}
      {{- fail "set prometheus.headersSecret.name and prometheus.headersSecret.keys together" }}
    {{- end }}
    {{- range .keys }}{{ $args = append $args (print "--prometheus-header-file=" . "=/etc/virt-rebalancer/headers/" .) }}{{ end }}
  {{- end }}
{{- end }}
{{- with concat $args (.Values.extraArgs | default list) }}{{ toYaml . }}{{ end }}
{{- end }}

{{/* The container's last field, and the pod's. Whole folders are mounted, since a subPath never updates. */}}
{{- define "virt-rebalancer.files" -}}
{{- $volumes := list }}
{{- if .Values.config }}
  {{- $volumes = append $volumes (dict "name" "config" "configMap" (dict "name" "virt-rebalancer")) }}
{{- end }}
{{- $p := .Values.prometheus }}
{{- range $name, $secret := dict "token" $p.tokenSecret "ca" $p.caSecret "client" $p.clientCertSecret "headers" ($p.headersSecret).name }}
  {{- if $secret }}{{ $volumes = append $volumes (dict "name" $name "secret" (dict "secretName" $secret)) }}{{ end }}
{{- end }}
{{- with $volumes }}
    volumeMounts:
      {{- range . }}
      - name: {{ .name }}
        mountPath: /etc/virt-rebalancer/{{ .name }}
        readOnly: true
      {{- end }}
volumes:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}
