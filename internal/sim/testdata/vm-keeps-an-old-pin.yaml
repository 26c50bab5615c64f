# The launchers still select the host to which they were once migrated.
hosts: [{name: host, count: 3}]
vms: [{name: workers, pool: Spread, hosts: {host-2: 3}, migratedAgo: 20h}]
want: {moves: 2, spread: {workers: [1, 1, 1]}}
