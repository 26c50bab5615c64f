# Memory alone makes a host hot, and no load source is needed.
hosts: [{name: full}, {name: empty}, {name: middling}]
vms:
  - {name: db, hosts: {full: 4}, memoryGiB: 40}
  - {name: other, host: middling, memoryGiB: 70}
metrics: {absent: true}
want: {moves: 1, moved: [{name: db, action: Migrate, goal: Load, to: empty}], classes: {full: Hot, middling: Middle, empty: Cool}}
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: balance
        plugins: {balance: {enabled: [LowNodeUtilization]}}
        pluginConfig:
          - name: LowNodeUtilization
            args: {thresholds: {cpu: 20, memory: 20}, targetThresholds: {cpu: 50, memory: 50}}
