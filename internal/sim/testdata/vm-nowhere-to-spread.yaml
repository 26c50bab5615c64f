hosts: [{name: open}, {name: shut, count: 2, cordoned: true}]
vms: [{name: workers, pool: Spread, hosts: {open: 4}}]
want: {moves: 0, blocked: [{name: workers, reason: NodeUnavailable, detail: cordoned}]}
