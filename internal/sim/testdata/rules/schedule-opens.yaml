# The database waits for its window, and the rest does not.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    goals: {taints: [{}]}
    workloadRules:
      - {name: late, workloadSelector: tier=db, schedule: {timeZone: Europe/Berlin, windows: [{from: "10:20", to: "11:00"}]}}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: new}]
vms: [{name: db, hosts: {old: 2}, labels: {tier: db}}, {name: web, host: old}]
want: {moves: 3, first: {name: web}, blocked: [{name: db, reason: OutsideWindow, detail: late}]}
