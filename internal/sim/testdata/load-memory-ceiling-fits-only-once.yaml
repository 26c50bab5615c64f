# Both VMs' requests fit the cool host, but together they would use 94% of its memory.
hosts:
  - {name: hot, count: 2, busy: 45}
  - {name: cool, memoryGiB: 100}
vms: [{name: db, hosts: {hot-1: 1, hot-2: 1}, busy: 20, memoryGiB: 48, usedGiB: 47}]
want: {moves: 1, moved: [{to: cool}], blocked: [{goal: Load}]}
