# A pause holds back the later waves until it ends.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    goals: {taints: [{}]}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: new}]
vms: [{name: vm, hosts: {old: 5}}]
pauses: [{at: 30s, for: 15m}]
want: {moves: 5, blocked: [{reason: Paused}]}
