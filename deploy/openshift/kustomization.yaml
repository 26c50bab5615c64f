# The controller on OpenShift, reading its Prometheus and watched by it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../api
  - ../base
  - ../controller
  - ../monitoring
  - manifests.yaml
patches:
  - patch: |
      apiVersion: v1
      kind: Namespace
      metadata:
        name: virt-rebalancer
        labels:
          openshift.io/cluster-monitoring: "true"
