hosts: [{name: hot, busy: 34}, {name: cool, count: 2, busy: 30}]
kubeVirt: {bandwidthMiB: 128}
vms:
  - {name: dirty, host: hot, busy: 14, dirtyMiB: 300}
  - {name: neighbour, host: hot, busy: 12, memoryGiB: 8}
want: {moves: 1, moved: [{name: neighbour, result: Succeeded}]}
