# Rules hold, and the hosts differ by less than the threshold.
hosts: [{name: host, count: 3}]
vms:
  - {name: workers, pool: Spread, hosts: {host-1: 2, host-2: 2, host-3: 1}, busy: 8}
  - {name: db, host: host-1, busy: 6}
pods: [{name: web, hosts: {host-1: 1, host-2: 1, host-3: 1}, busy: 1}]
want: {moves: 0}
