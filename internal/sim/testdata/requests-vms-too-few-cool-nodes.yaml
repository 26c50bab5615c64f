# The policy asks for more than one cool host.
hosts: [{name: full}, {name: empty}]
vms: [{name: db, hosts: {full: 4}, memoryGiB: 40}]
want: {moves: 0, blocked: [{node: full, detail: more cool nodes than 1}]}
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: balance
        plugins: {balance: {enabled: [LowNodeUtilization]}}
        pluginConfig:
          - name: LowNodeUtilization
            args: {thresholds: {cpu: 20, memory: 20}, targetThresholds: {cpu: 50, memory: 50}, numberOfNodes: 1}
