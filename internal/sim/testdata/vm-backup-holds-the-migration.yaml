# The best victim's migration never leaves Pending. The only destination must stay usable.
hosts: [{name: hot, busy: 31}, {name: cool, busy: 20}]
vms:
  - {name: backed-up, host: hot, busy: 16, stalls: true}
  - {name: neighbour, host: hot, busy: 13, memoryGiB: 16}
want:
  moves: 2
  moved: [{name: backed-up, result: Stalled}, {name: neighbour, to: cool, result: Succeeded}]
  settledBy: 5m
