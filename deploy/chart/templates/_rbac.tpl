{{/* Binds the role `name` to `account`: within the release's namespace if `kind` is Role, else cluster-wide. */}}
{{- define "virt-rebalancer.binding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ .kind }}Binding
metadata:
  name: {{ .name }}
  {{- if eq .kind "Role" }}
  namespace: {{ .namespace | quote }}
  {{- end }}
  labels:
    app.kubernetes.io/name: virt-rebalancer
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind }}
  name: {{ .role | default .name }}
subjects:
  - kind: ServiceAccount
    name: {{ .account | default "virt-rebalancer" }}
    namespace: {{ .accountNamespace | default .namespace | quote }}
{{- end }}
