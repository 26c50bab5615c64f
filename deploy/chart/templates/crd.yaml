{{- if .Values.crd.install }}
{{- /* Helm's crds folder cannot be made opt-in. Capabilities serves tools that render without lookup. */}}
{{- $served := .Capabilities.APIVersions.Has "operator.openshift.io/v1/KubeDescheduler" }}
{{- if not (or $served (lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "kubedeschedulers.operator.openshift.io")) }}
{{ .Files.Get "files/crd.yaml" }}
{{- end }}
{{- $namespace := "openshift-kube-descheduler-operator" }}
{{- if not (lookup "v1" "Namespace" "" $namespace) }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $namespace }}
  annotations:
    helm.sh/resource-policy: keep
{{- end }}
{{- end }}
