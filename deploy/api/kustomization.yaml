# The CRDs of RebalancePolicy and RebalancePlan.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - manifests.yaml
