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
