# Use counts, not requests. The readings cannot be corrected for the move, so they are waited for.
hosts: [{name: hot}, {name: cool, count: 2, busy: 5}, {name: silent, fault: Missing}]
vms: [{name: app, hosts: {hot: 4}, busy: 15}]
metrics: {lag: 2m, noWorkloads: true}
want: {moves: 1, classes: {hot: Hot, silent: Unknown}, warnings: [silent is unknown], blocked: [{node: hot, reason: Settling}]}
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    metricsProviders: [{source: KubernetesMetrics}]
    profiles:
      - name: balance
        plugins: {balance: {enabled: [LowNodeUtilization]}}
        pluginConfig:
          - name: LowNodeUtilization
            args: {thresholds: {cpu: 20, memory: 20}, targetThresholds: {cpu: 50, memory: 50}, metricsUtilization: {source: KubernetesMetrics}}
