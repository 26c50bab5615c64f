# The cluster has slots free, but a draining host has none, so balancing waits.
hosts:
  - {name: host, count: 2}
  - {name: draining, cordoned: true}
vms:
  - {name: leaving, hosts: {draining: 3}, memoryGiB: 32, evacuatedIn: 1s, hold: true}
  - {name: workers, pool: Spread, hosts: {host-1: 2}}
want: {firstWave: 0, moves: 1, spread: {workers: [1, 1]}}
