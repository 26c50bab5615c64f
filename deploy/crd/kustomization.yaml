# Use kubectl create -k, which never replaces an existing CRD; apply would.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - manifests.yaml
