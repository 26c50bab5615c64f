# Idle pods that request much are evicted until their host is under the threshold.
hosts: [{name: full}, {name: empty}]
pods: [{name: web, hosts: {full: 4}, cores: 18}]
metrics: {absent: true}
want: {moves: 2, moved: [{action: Evict, goal: Load, landed: empty}], spread: {web: [2, 2]}}
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: balance
        plugins: {balance: {enabled: [LowNodeUtilization]}}
        pluginConfig:
          - name: LowNodeUtilization
            args: {thresholds: {cpu: 20, memory: 20}, targetThresholds: {cpu: 50, memory: 50}}
