# The hot host is relieved onto the cool one that stays, though the one being emptied is cooler.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    goals:
      compact: {underusedPercent: {memory: 20}}
      load: {}
hosts: [{name: hot}, {name: cool}, {name: quiet}]
vms:
  - {name: busy, hosts: {hot: 8}, cores: 16, busy: 9, memoryGiB: 16}
  - {name: resident, host: cool, busy: 4, memoryGiB: 64}
  - {name: guest, hosts: {quiet: 3}}
want: {never: [{to: quiet}], moved: [{name: busy, goal: Load, to: cool}], empty: [quiet]}
