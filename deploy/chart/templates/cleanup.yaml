{{- if .Values.cleanup.enabled }}
{{- /*
The account is part of the hook, so its rights exist only during an uninstall.
A CronJob could start a run behind the hook's back, so it is deleted first.
*/}}
{{- $controller := eq .Values.kind "Deployment" }}
{{- $hook := dict "helm.sh/hook" (ternary "pre-delete" "post-delete" $controller) "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $name := "virt-rebalancer-cleanup" }}
{{- $binding := dict "name" $name "account" $name "namespace" .Release.Namespace "annotations" $hook }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  annotations:
    {{- toYaml $hook | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  annotations:
    {{- toYaml $hook | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [get]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstancemigrations]
    verbs: [get, list, patch, delete]
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [descheduler, softtainter]
    verbs: [get]
  - apiGroups: [operator.openshift.io]
    resources: [kubedeschedulers]
    resourceNames: [cluster]
    verbs: [get]
  - apiGroups: [operator.openshift.io]
    resources: [kubedeschedulers/status]
    resourceNames: [cluster]
    verbs: [patch]
  - apiGroups: [virt-rebalancer.io]
    resources: [rebalancepolicies]
    resourceNames: [cluster]
    verbs: [get]
  - apiGroups: [virt-rebalancer.io]
    resources: [rebalancepolicies/status]
    resourceNames: [cluster]
    verbs: [patch]
  - apiGroups: [virt-rebalancer.io]
    resources: [rebalanceplans]
    verbs: [list, delete]
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get, patch]
---
{{ include "virt-rebalancer.binding" (merge (dict "kind" "ClusterRole") $binding) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  annotations:
    {{- toYaml $hook | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [virt-rebalancer-history]
    verbs: [get, delete]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [virt-rebalancer]
    verbs: [get, delete]
  {{- if $controller }}
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [apps]
    resources: [deployments/scale]
    resourceNames: [virt-rebalancer]
    verbs: [get, patch]
  {{- end }}
---
{{ include "virt-rebalancer.binding" (merge (dict "kind" "Role") $binding) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-moves
  namespace: kube-system
  annotations:
    {{- toYaml $hook | nindent 4 }}
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [virt-rebalancer-moves, virt-rebalancer-maintenance]
    verbs: [get, delete]
---
{{ include "virt-rebalancer.binding" (merge (dict "kind" "Role" "name" (print $name "-moves") "namespace" "kube-system" "accountNamespace" .Release.Namespace) $binding) }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  annotations:
    {{- toYaml $hook | nindent 4 }}
    helm.sh/hook-weight: "1"
spec:
  backoffLimit: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: virt-rebalancer
        app.kubernetes.io/component: cleanup
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      restartPolicy: Never
      {{- include "virt-rebalancer.pod" . | nindent 6 }}
      containers:
        - {{ include "virt-rebalancer.container" . | indent 10 | trim }}
          args:
            - cleanup
            {{- if $controller }}
            - --stop-controller
            - virt-rebalancer
            {{- end }}
            - --timeout={{ .Values.cleanup.timeout }}
{{- end }}
