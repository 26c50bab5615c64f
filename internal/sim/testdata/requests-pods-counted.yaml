# Of 250 pods a host, the mean is 6, so 1 point above it allows 8.
hosts: [{name: full}, {name: empty}]
pods: [{name: web, hosts: {full: 12}}]
want: {moves: 4, spread: {web: [8, 4]}, classes: {full: Hot, empty: Cool}}
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: balance
        plugins: {balance: {enabled: [LowNodeUtilization]}}
        pluginConfig:
          - name: LowNodeUtilization
            args: {useDeviationThresholds: true, thresholds: {pods: 1}, targetThresholds: {pods: 1}}
