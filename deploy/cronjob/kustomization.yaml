# One cycle on a schedule, in place of the controller.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../api
  - ../base
  - manifests.yaml
