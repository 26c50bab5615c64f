apiVersion: virt-rebalancer.io/v1alpha1
blocked:
- detail: it has a host device
  goal: Load
  name: gpu
  namespace: lab
  node: host-1
  problem: host-1 is hot
  reason: NotMigratable
created: "2026-01-05T09:00:00Z"
kind: RebalancePlan
mode: DryRun
moves:
- action: Migrate
  from: host-1
  goal: Spread
  name: workers-1
  namespace: blue
  reason: 4 of the pool's 4 VMs are on host-1
  to: host-2
  wave: 1
- action: Migrate
  from: host-1
  goal: Spread
  name: workers-2
  namespace: blue
  reason: 3 of the pool's 4 VMs are on host-1
  to: host-2
  wave: 1
- action: Evict
  from: host-1
  goal: Load
  name: web-1
  namespace: blue
  reason: host-1 is hot
  to: host-2
  wave: 2
- action: Migrate
  from: host-1
  goal: Load
  name: db
  namespace: blue
  reason: host-1 is hot
  to: host-2
  wave: 2
- action: Migrate
  from: host-1
  goal: Load
  name: cache
  namespace: blue
  reason: host-1 is hot
  to: host-2
  wave: 3
nodes:
- class: Hot
  classAfter: Middle
  group: ""
  loadAfter: 0.58
  loadBefore: 0.81
  name: host-1
  thresholds:
    high: 0.6
    low: 0.5
- class: Cool
  classAfter: Cool
  group: ""
  loadAfter: 0.42
  loadBefore: 0.19
  name: host-2
  thresholds:
    high: 0.6
    low: 0.5
- class: Unknown
  classAfter: Unknown
  group: ""
  loadAfter: 0.3
  loadBefore: 0.3
  name: host-3
pools:
- after:
    host-1: 2
    host-2: 2
  before:
    host-1: 4
  name: workers
  namespace: blue
taints:
- add:
  - nodeutilization.descheduler.openshift.io/overutilized
  node: host-1
  remove: []
warnings:
- the load of host-3 is unknown
