# The host with the fewest requests is nearly saturated.
hosts: [{name: full}, {name: saturated, busy: 88}, {name: middling}]
vms:
  - {name: db, hosts: {full: 4}, memoryGiB: 40, busy: 5}
  - {name: other, host: middling, memoryGiB: 70}
want: {moves: 1, moved: [{name: db, to: middling}], classes: {saturated: Cool}}
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: balance
        plugins: {balance: {enabled: [LowNodeUtilization]}}
        pluginConfig:
          - name: LowNodeUtilization
            args: {thresholds: {cpu: 20, memory: 20}, targetThresholds: {cpu: 50, memory: 50}}
