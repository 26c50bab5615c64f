# Load ranks below spread, so the pool's VM stays although it is the best victim.
hosts: [{name: hot, busy: 33}, {name: cool}]
vms:
  - {name: workers, pool: Spread, hosts: {hot: 1, cool: 1}, busy: 20}
  - {name: other, host: hot, busy: 17, memoryGiB: 16}
want: {moves: 1, moved: [{name: other}], spread: {workers: [1, 1]}}
