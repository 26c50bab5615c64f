hosts:
  - {name: hot, busy: 45}
  - {name: broken, busy: 10, refusesPods: true}
  - {name: cool, busy: 25}
vms: [{name: app, host: hot, busy: 15}]
for: 2h
want:
  moves: 2
  moved: [{to: broken, result: Unschedulable}, {to: cool, result: Succeeded}]
  endWithin: 2m
  settledBy: 20m
