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

{{/* The rules that a plan needs, but for the migrations. */}}
{{- define "virt-rebalancer.reading" -}}
# What placement depends on.
- apiGroups: [""]
  resources: [namespaces, nodes, pods]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [persistentvolumeclaims, persistentvolumes, resourcequotas, services]
  verbs: [list, watch]
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
  verbs: [list, watch]
- apiGroups: [storage.k8s.io]
  resources: [csinodes]
  verbs: [list, watch]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
- apiGroups: [kubevirt.io]
  resources: [virtualmachineinstances]
  verbs: [get, list, watch]
- apiGroups: [kubevirt.io]
  resources: [kubevirts]
  verbs: [list, watch]
- apiGroups: [migrations.kubevirt.io]
  resources: [migrationpolicies]
  verbs: [list, watch]
# On OpenShift: the default node selector, and whether the scheduler packs.
- apiGroups: [config.openshift.io]
  resources: [schedulers]
  verbs: [list, watch]
# Optional: which VMs HyperShift is about to delete, and how far its pools may grow.
- apiGroups: [hypershift.openshift.io]
  resources: [hostedclusters, nodepools]
  verbs: [list, watch]
- apiGroups: [cluster.x-k8s.io]
  resources: [machines]
  verbs: [list, watch]
# Load, where the policy reads it from metrics-server.
- apiGroups: [metrics.k8s.io]
  resources: [nodes, pods]
  verbs: [list]
- apiGroups: [virt-rebalancer.io]
  resources: [rebalancepolicies]
  resourceNames: [cluster]
  verbs: [get]
# The policy, OpenShift's descheduler and its Prometheus. Their namespaces may not
# exist yet, so a Role there cannot grant these.
- apiGroups: [operator.openshift.io]
  resources: [kubedeschedulers]
  resourceNames: [cluster]
  verbs: [get, list, watch]
- apiGroups: [apps]
  resources: [deployments]
  resourceNames: [descheduler, softtainter]
  verbs: [get]
- apiGroups: [route.openshift.io]
  resources: [routes]
  resourceNames: [thanos-querier, prometheus-k8s]
  verbs: [get]
{{- end }}
