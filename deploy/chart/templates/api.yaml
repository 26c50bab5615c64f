{{- /* Helm never upgrades its crds folder, so these are templates. Under --reuse-values the value may be missing. */}}
{{- if ne (toString .Values.crd.own) "false" }}
{{ .Files.Get "files/rebalancepolicies.yaml" }}
---
{{ .Files.Get "files/rebalanceplans.yaml" }}
{{- end }}
