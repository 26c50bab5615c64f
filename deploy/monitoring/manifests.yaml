# Generated from deploy/chart by "make manifests". Do not edit.
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: virt-rebalancer-dashboard
  namespace: "virt-rebalancer"
  labels:
    app.kubernetes.io/name: virt-rebalancer
    grafana_dashboard: "1"
data:
  virt-rebalancer.json: |
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: virt-rebalancer
  namespace: "virt-rebalancer"
  labels:
    app.kubernetes.io/name: virt-rebalancer
spec:
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: virt-rebalancer
  namespace: "virt-rebalancer"
  labels:
    app.kubernetes.io/name: virt-rebalancer
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: virt-rebalancer
  endpoints:
    - port: metrics
      interval: 30s
