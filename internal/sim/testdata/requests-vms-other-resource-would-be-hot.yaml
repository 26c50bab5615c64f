# The host with most free memory is over the threshold for CPU.
hosts: [{name: full}, {name: tight}]
vms: [{name: db, hosts: {full: 4}, memoryGiB: 40}]
pods: [{name: batch, host: tight, cores: 49.9}]
want: {moves: 0, blocked: [{name: db, reason: TargetTooHot}]}
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: balance
        plugins: {balance: {enabled: [LowNodeUtilization]}}
        pluginConfig:
          - name: LowNodeUtilization
            args: {thresholds: {cpu: 20, memory: 20}, targetThresholds: {cpu: 50, memory: 50}}
