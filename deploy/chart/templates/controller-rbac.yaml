{{- if eq .Values.kind "Deployment" }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: virt-rebalancer-controller
  labels:
    app.kubernetes.io/name: virt-rebalancer
rules:
  - apiGroups: [operator.openshift.io]
    resources: [kubedeschedulers/status]
    resourceNames: [cluster]
    verbs: [update, patch]
  - apiGroups: [virt-rebalancer.io]
    resources: [rebalancepolicies/status]
    resourceNames: [cluster]
    verbs: [update]
  # To update or patch a plan is to approve it, so the controller may do neither.
  - apiGroups: [virt-rebalancer.io]
    resources: [rebalanceplans]
    verbs: [list, create, delete]
  - apiGroups: [virt-rebalancer.io]
    resources: [rebalanceplans/status]
    verbs: [update]
---
{{ include "virt-rebalancer.binding" (dict "kind" "ClusterRole" "name" "virt-rebalancer-controller" "namespace" .Release.Namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: virt-rebalancer-controller
  namespace: {{ .Release.Namespace | quote }}
  labels:
    app.kubernetes.io/name: virt-rebalancer
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [virt-rebalancer]
    verbs: [update, patch]
---
{{ include "virt-rebalancer.binding" (dict "kind" "Role" "name" "virt-rebalancer-controller" "namespace" .Release.Namespace) }}
{{- end }}
