# The limit is five.
hosts:
  - {name: host, count: 4}
  - {name: old, count: 4, labels: {rack: old}}
vms:
  - {name: workers, pool: Spread, hosts: {host-1: 3, host-2: 3}}
  - {name: theirs, hosts: {old-1: 2, old-2: 2}, memoryGiB: 48, migratingTo: old-3, hold: true}
want: {firstWave: 1, moves: 4, spread: {workers: [1, 1, 1, 1, 1, 1]}}
