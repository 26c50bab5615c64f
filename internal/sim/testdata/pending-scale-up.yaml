# A hosted cluster grows by two workers, and the scheduler gives each room to whichever it tries first.
hosts: [{name: host, count: 4}]
vms:
  - {name: small, memoryGiB: 30, usedGiB: 10, hosts: {host-1: 6, host-2: 6, host-3: 6, host-4: 6}}
  - {name: workers, pool: Spread, memoryGiB: 90, usedGiB: 40, pending: 2}
want: {moves: 2, spread: {workers: [1, 1]}, unblocked: true}
