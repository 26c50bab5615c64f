# The pods request little and use much.
hosts: [{name: hot}, {name: cool}]
pods: [{name: web, hosts: {hot: 4}, busy: 15}]
metrics: {lag: 2m}
want: {moves: 1, moved: [{action: Evict, goal: Load, landed: cool}], classes: {hot: Hot, cool: Cool}}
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
