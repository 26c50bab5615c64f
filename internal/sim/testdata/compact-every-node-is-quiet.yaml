# Every host has about 10% requested. All but the one with most VMs are emptied, the fewest moves first.
config: {profiles: [CompactAndScale]}
hosts: [{name: a}, {name: b}, {name: c}, {name: d}]
vms:
  - {name: many, hosts: {a: 6}, memoryGiB: 4}
  - {name: some, hosts: {b: 3}, memoryGiB: 8}
  - {name: one, host: c, memoryGiB: 24}
  - {name: two, hosts: {d: 2}, memoryGiB: 12}
want:
  emptied: [b, c, d]
  taints: {a: [], b: [compacting], c: [compacting], d: [compacting]}
  first: {name: one, goal: Compact}
  moves: 6
  empty: [b, c, d]
