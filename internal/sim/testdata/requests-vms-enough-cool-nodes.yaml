# The policy asks for more than one cool host, and there are two.
hosts: [{name: full}, {name: empty, count: 2}]
vms: [{name: db, hosts: {full: 4}, memoryGiB: 40}]
want: {moves: 1}
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: balance
        plugins: {balance: {enabled: [LowNodeUtilization]}}
        pluginConfig:
          - name: LowNodeUtilization
            args: {thresholds: {cpu: 20, memory: 20}, targetThresholds: {cpu: 50, memory: 50}, numberOfNodes: 1}
