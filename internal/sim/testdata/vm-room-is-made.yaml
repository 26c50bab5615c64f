# The host that the pool lacks is full, so a VM there steps aside first.
hosts: [{name: a, memoryGiB: 64}, {name: b, memoryGiB: 32}, {name: c, memoryGiB: 64}]
vms:
  - {name: workers, pool: Spread, hosts: {a: 2, c: 1}, memoryGiB: 16}
  - {name: filler, host: b, memoryGiB: 24}
want: {moves: 2, moved: [{name: filler}, {name: workers, to: b}], spread: {workers: [1, 1, 1]}}
