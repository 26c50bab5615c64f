# Each VM fits the cool host's memory, but not both.
hosts:
  - {name: hot, count: 2, busy: 45}
  - {name: cool, memoryGiB: 64}
vms: [{name: db, hosts: {hot-1: 1, hot-2: 1}, busy: 20, memoryGiB: 40, usedGiB: 10}]
want: {moves: 1, moved: [{to: cool}], blocked: [{goal: Load}]}
