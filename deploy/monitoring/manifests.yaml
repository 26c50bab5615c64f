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
    {
      "uid": "virt-rebalancer",
      "title": "virt-rebalancer",
      "schemaVersion": 39,
      "refresh": "1m",
      "time": {
        "from": "now-6h",
        "to": "now"
      },
      "templating": {
        "list": [
          {
            "name": "datasource",
            "label": "Data source",
            "type": "datasource",
            "query": "prometheus"
          }
        ]
      },
      "panels": [
        {
          "id": 1,
          "type": "stat",
          "title": "Leader's state",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 0,
            "y": 0,
            "w": 6,
            "h": 4
          },
          "fieldConfig": {
            "defaults": {
              "unit": "none",
              "color": {
                "mode": "fixed",
                "fixedColor": "text"
              }
            }
          },
          "targets": [
            {
              "refId": "A",
              "expr": "max by (state) (virt_rebalancer_state{state!=\"Standby\"} == 1)",
              "legendFormat": "{{state}}",
              "instant": true
            }
          ],
          "options": {
            "textMode": "name"
          }
        },
        {
          "id": 2,
          "type": "stat",
          "title": "Config valid",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 6,
            "y": 0,
            "w": 6,
            "h": 4
          },
          "fieldConfig": {
            "defaults": {
              "unit": "bool_yes_no",
              "color": {
                "mode": "fixed",
                "fixedColor": "text"
              }
            }
          },
          "targets": [
            {
              "refId": "A",
              "expr": "min(virt_rebalancer_config_valid)",
              "legendFormat": "",
              "instant": true
            }
          ]
        },
        {
          "id": 3,
          "type": "stat",
          "title": "Since the last good cycle",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 12,
            "y": 0,
            "w": 6,
            "h": 4
          },
          "fieldConfig": {
            "defaults": {
              "unit": "s",
              "color": {
                "mode": "fixed",
                "fixedColor": "text"
              }
            }
          },
          "targets": [
            {
              "refId": "A",
              "expr": "time() - max(virt_rebalancer_last_success_timestamp_seconds > 0)",
              "legendFormat": "",
              "instant": true
            }
          ]
        },
        {
          "id": 4,
          "type": "stat",
          "title": "Warnings in the last plan",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 18,
            "y": 0,
            "w": 6,
            "h": 4
          },
          "fieldConfig": {
            "defaults": {
              "unit": "none",
              "color": {
                "mode": "fixed",
                "fixedColor": "text"
              }
            }
          },
          "targets": [
            {
              "refId": "A",
              "expr": "max(virt_rebalancer_warnings)",
              "legendFormat": "",
              "instant": true
            }
          ]
        },
        {
          "id": 5,
          "type": "timeseries",
          "title": "Node load and thresholds",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 0,
            "y": 4,
            "w": 16,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "percentunit",
              "min": 0
            }
          },
          "targets": [
            {
              "refId": "A",
              "expr": "max by (node) (virt_rebalancer_node_load)",
              "legendFormat": "{{node}}"
            },
            {
              "refId": "B",
              "expr": "max by (group, bound) (virt_rebalancer_node_threshold)",
              "legendFormat": "{{bound}} threshold {{group}}"
            }
          ]
        },
        {
          "id": 6,
          "type": "timeseries",
          "title": "Nodes by class",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 16,
            "y": 4,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "none",
              "min": 0
            }
          },
          "targets": [
            {
              "refId": "A",
              "expr": "count by (class) (max by (node, class) (virt_rebalancer_node_class))",
              "legendFormat": "{{class}}"
            }
          ]
        },
        {
          "id": 7,
          "type": "timeseries",
          "title": "Moves in the past hour",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 0,
            "y": 12,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "none",
              "min": 0
            }
          },
          "targets": [
            {
              "refId": "A",
              "expr": "sum by (goal, result) (increase(virt_rebalancer_moves_total[1h])) > 0",
              "legendFormat": "{{goal}} {{result}}"
            }
          ]
        },
        {
          "id": 8,
          "type": "timeseries",
          "title": "Planned moves",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 8,
            "y": 12,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "none",
              "min": 0
            }
          },
          "targets": [
            {
              "refId": "A",
              "expr": "max by (goal) (virt_rebalancer_planned_moves)",
              "legendFormat": "{{goal}}"
            }
          ]
        },
        {
          "id": 9,
          "type": "timeseries",
          "title": "Blocked work",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 16,
            "y": 12,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "none",
              "min": 0
            }
          },
          "targets": [
            {
              "refId": "A",
              "expr": "sum by (reason) (max by (goal, reason) (virt_rebalancer_blocked))",
              "legendFormat": "{{reason}}"
            }
          ]
        },
        {
          "id": 10,
          "type": "timeseries",
          "title": "Spread violations",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 0,
            "y": 20,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "none",
              "min": 0
            }
          },
          "targets": [
            {
              "refId": "A",
              "expr": "max by (goal) (virt_rebalancer_spread_violations)",
              "legendFormat": "{{goal}}"
            }
          ]
        },
        {
          "id": 11,
          "type": "timeseries",
          "title": "Moves paused",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 8,
            "y": 20,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "bool_yes_no",
              "min": 0
            }
          },
          "targets": [
            {
              "refId": "A",
              "expr": "max by (reason) (virt_rebalancer_paused)",
              "legendFormat": "{{reason}}"
            }
          ]
        },
        {
          "id": 12,
          "type": "timeseries",
          "title": "Taint changes in the past hour",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 16,
            "y": 20,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "none",
              "min": 0
            }
          },
          "targets": [
            {
              "refId": "A",
              "expr": "sum by (change) (increase(virt_rebalancer_taint_changes_total[1h]))",
              "legendFormat": "{{change}}"
            }
          ]
        },
        {
          "id": 13,
          "type": "timeseries",
          "title": "Cycle time, over an hour",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 0,
            "y": 28,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "s",
              "min": 0
            }
          },
          "targets": [
            {
              "refId": "A",
              "expr": "histogram_quantile(0.5, sum by (le) (rate(virt_rebalancer_cycle_duration_seconds_bucket[1h])))",
              "legendFormat": "median"
            },
            {
              "refId": "B",
              "expr": "histogram_quantile(0.95, sum by (le) (rate(virt_rebalancer_cycle_duration_seconds_bucket[1h])))",
              "legendFormat": "95th percentile"
            }
          ]
        },
        {
          "id": 14,
          "type": "timeseries",
          "title": "Migration time, over an hour",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 8,
            "y": 28,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "s",
              "min": 0
            }
          },
          "targets": [
            {
              "refId": "A",
              "expr": "histogram_quantile(0.5, sum by (le) (rate(virt_rebalancer_migration_duration_seconds_bucket[1h])))",
              "legendFormat": "median"
            },
            {
              "refId": "B",
              "expr": "histogram_quantile(0.95, sum by (le) (rate(virt_rebalancer_migration_duration_seconds_bucket[1h])))",
              "legendFormat": "95th percentile"
            }
          ]
        },
        {
          "id": 15,
          "type": "timeseries",
          "title": "Age of the load data",
          "datasource": {
            "type": "prometheus",
            "uid": "${datasource}"
          },
          "gridPos": {
            "x": 16,
            "y": 28,
            "w": 8,
            "h": 8
          },
          "fieldConfig": {
            "defaults": {
              "unit": "s",
              "min": 0
            }
          },
          "targets": [
            {
              "refId": "A",
              "expr": "max(virt_rebalancer_load_age_seconds)",
              "legendFormat": "oldest reading"
            }
          ]
        }
      ]
    }
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: virt-rebalancer
  namespace: "virt-rebalancer"
  labels:
    app.kubernetes.io/name: virt-rebalancer
spec:
  groups:
    - name: virt-rebalancer
      rules:
        - alert: VirtRebalancerNoLeader
          expr: absent(virt_rebalancer_state{state!="Standby"} == 1)
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: No virt-rebalancer replica is leading.
            description: Nothing is balanced, and soft taints stay as they are. Check the pods, their Lease, and that they are scraped.
        - alert: VirtRebalancerCyclesFailing
          expr: >-
            sum(increase(virt_rebalancer_cycles_total{result="error"}[30m])) > 0
            unless sum(increase(virt_rebalancer_cycles_total{result="success"}[30m])) > 0
          for: 10m
          labels: {severity: warning}
          annotations:
            summary: Every cycle of the past half hour has failed.
            description: The leader's log names the cause.
        - alert: VirtRebalancerConfigInvalid
          expr: min(virt_rebalancer_config_valid) == 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: The latest policy was refused.
            description: The last good one holds, until a restart. The log names the field to correct.
        - alert: VirtRebalancerYielding
          expr: max(virt_rebalancer_state{state="Yielding"}) == 1
          for: 1h
          labels: {severity: info}
          annotations:
            summary: virt-rebalancer stands by while OpenShift's descheduler evicts.
            description: Hand over to one of the two.
        - alert: VirtRebalancerRecommendationWaiting
          # Not the age of one plan, which starts again whenever that plan is replaced.
          expr: max(virt_rebalancer_recommendation_pending_since_timestamp_seconds) > 0
          for: 4h
          labels: {severity: warning}
          annotations:
            summary: Recommended moves have waited four hours for approval.
            description: "`virt-rebalancer status` shows them, and `virt-rebalancer approve` approves them."
        - alert: VirtRebalancerMigrationsFailing
          expr: max(virt_rebalancer_paused{reason="MigrationsFailing"}) == 1
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: Migrations are paused, as most recent ones failed.
            description: Node drains may fail likewise. Read the Events of the VMs that failed to move.
        - alert: VirtRebalancerHostsFailing
          expr: max(virt_rebalancer_paused{reason="HostsFailing"}) == 1
          for: 2m
          labels: {severity: warning}
          annotations:
            summary: All moves are paused, as hosts are being lost.
            description: Find out why nodes are not Ready. Moves resume by themselves.
        - alert: VirtRebalancerLoadUnknown
          expr: count(max by (node) (virt_rebalancer_node_class{class="Unknown"})) > 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: The load of some nodes is missing or stale.
            description: "{{ $value }} nodes take no part in load balancing. Check Prometheus, virt-rebalancer's access to it, and node-exporter."
        - alert: VirtRebalancerNodeStaysHot
          expr: >-
            max by (node) (virt_rebalancer_node_class{class="Hot"}) and on () (virt_rebalancer_state{state="Acting"} == 1
            or virt_rebalancer_state{state="Manual"} == 1 unless on () virt_rebalancer_recommendation_pending_since_timestamp_seconds > 0)
          for: 2h
          labels: {severity: info}
          annotations:
            summary: Balancing has not cooled a node.
            description: "{{ $labels.node }} has been hot for two hours. `virt-rebalancer plan` says what blocks its workloads."
        - alert: VirtRebalancerSpreadStaysViolated
          expr: >-
            max by (goal) (virt_rebalancer_spread_violations) > 0 and on () (virt_rebalancer_state{state="Acting"} == 1
            or virt_rebalancer_state{state="Manual"} == 1 unless on () virt_rebalancer_recommendation_pending_since_timestamp_seconds > 0)
          for: 2h
          labels: {severity: info}
          annotations:
            summary: Workloads stay less spread than they ask to be.
            description: One host's loss may take several replicas. `virt-rebalancer plan` says what blocks them.
        - alert: VirtRebalancerFailoverAtRisk
          expr: min(virt_rebalancer_failover_has_room) == 0
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: Not every VM could restart after a failure.
            description: The cluster lacks the room that the policy's failover asks for. `virt-rebalancer capacity` says what to add.
        - alert: VirtRebalancerHostedClusterExposed
          expr: max by (hosted_cluster) (virt_rebalancer_host_loss_fatal) == 1
          for: 30m
          labels: {severity: warning}
          annotations:
            summary: One host's loss would take a hosted cluster down.
            description: "All workers of {{ $labels.hosted_cluster }}, or its etcd's quorum, depend on one host. `virt-rebalancer capacity` names it."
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
