# Deployment runs the controller. CronJob runs one cycle on a schedule.
kind: Deployment

image:
  # No image is published: build the Dockerfile, push it, and name it here.
  repository: virt-rebalancer
  # Empty means the chart's appVersion.
  tag: ""
  # sha256:...; wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Automatic or Predictive overrides the policy's mode. Empty leaves it to the policy.
mode: ""

# A policy document, as --config reads it. Empty leaves it to the cluster's KubeDescheduler.
config: {}

prometheus:
  # Where load is read. Empty looks for OpenShift's Route.
  url: ""
  # Send the pod's service account token to that URL.
  useServiceAccountToken: false
  # Names of Secrets in the release's namespace, mounted as files.
  tokenSecret: "" # key: token
  caSecret: "" # key: ca.crt
  clientCertSecret: "" # keys: tls.crt, tls.key
  # The token Secret that the config itself names. This grants the right to read it, and no other.
  configTokenSecret:
    name: ""
    # Empty means the release's.
    namespace: ""

crd:
  # Create the KubeDescheduler CRD and its object's namespace, each only if absent.
  # Both stay on uninstall.
  install: false

openshift:
  # Let us query OpenShift's Prometheus, and let it scrape us.
  enabled: false

# These need kind: Deployment.
monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor: false
  alerts: false
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  # Added to all three, for your Prometheus's selectors.
  labels: {}

# One replica leads; the others stand by.
replicas: 2

cronJob:
  schedule: "*/10 * * * *"
  suspend: false

cleanup:
  # Run `cleanup` on uninstall.
  enabled: true
  # How long it waits for migrations that may not be cancelled. Keep it below Helm's --timeout.
  timeout: 4m

# More arguments for `run` or `rebalance`.
extraArgs: []
extraEnv: []

# Memory grows with the number of pods in the cluster, so there is no default limit.
# Enough for about 500 nodes; docs/performance.md has the requests for more.
resources:
  requests:
    cpu: 100m
    memory: 256Mi

podAnnotations: {}
nodeSelector: {}
tolerations: []
# A class that preempts could stop a VM to make room for these pods.
priorityClassName: ""
