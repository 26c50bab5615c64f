# A host is 10 points over. Its 12-point VM moves, alone.
hosts:
  - {name: hot, busy: 44}
  - {name: cool, count: 2, busy: 30}
vms:
  - {name: small, hosts: {hot: 2}, busy: 2}
  - {name: large, host: hot, cores: 16, busy: 12}
want:
  moves: 1
  moved: [{name: large, action: Migrate, goal: Load, result: Succeeded}]
  settledBy: 1m
  classes: {hot: Hot, cool-1: Cool}
  taints: {hot: [appropriate, overutilized], cool-1: [], cool-2: []}
