# A host without the resource does not count towards its mean, which would make both others hot.
hosts:
  - {name: gpu, count: 2, resources: {example.com/slice: 10}}
  - {name: plain}
vms: [{name: render, hosts: {gpu-1: 6, gpu-2: 2}, resources: {example.com/slice: 1}}]
want: {moves: 1, spread: {render: [5, 3]}, classes: {gpu-1: Hot, gpu-2: Cool}}
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: balance
        plugins: {balance: {enabled: [LowNodeUtilization]}}
        pluginConfig:
          - name: LowNodeUtilization
            args: {useDeviationThresholds: true, thresholds: {example.com/slice: 10}, targetThresholds: {example.com/slice: 10}}
