# One host could hold everything, but the group keeps three.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    goals: {compact: {underusedPercent: {memory: 20}}}
    hostGroupLabel: rack
    hostGroups: [{name: r1, min: 3}]
hosts: [{name: host, count: 4, labels: {rack: r1}}]
vms: [{name: guest, hosts: {host-1: 4, host-2: 3, host-3: 1, host-4: 2}}]
want: {moves: 1, empty: [host-3], blocked: [{goal: Compact, detail: at least 3}]}
