# A drain is bound by no pause, schedule, budget or mode.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    workloadRules:
      - {name: still, mode: Predictive, migrationsPerDay: 0, schedule: {windows: [{days: [Sun]}]}}
hosts: [{name: a}, {name: b}]
vms: [{name: db, hosts: {a: 2}}]
pauses: [{}]
drain: [a]
want: {moves: 2, empty: [a]}
