# One host could hold the whole pool, but it asks to be spread.
config: {profiles: [CompactAndScale]}
hosts: [{name: host, count: 4}]
vms: [{name: workers, pool: Spread, hosts: {host-1: 1, host-2: 1, host-3: 1, host-4: 1}}]
want: {moves: 2, spread: {workers: [2, 2]}}
