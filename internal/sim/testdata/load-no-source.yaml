# Without any load source, spread goes on.
hosts: [{name: host, count: 3}]
vms: [{name: workers, pool: Spread, hosts: {host-1: 3}, busy: 20}]
metrics: {absent: true}
want: {moves: 2, spread: {workers: [1, 1, 1]}, untainted: true, warnings: [load]}
