# A migration needs quota for both pods.
hosts: [{name: host, count: 2}]
namespaces: [{name: default, quotaGiB: 10}]
vms: [{name: workers, pool: Spread, hosts: {host-1: 2}}]
want: {moves: 0, blocked: [{name: workers, reason: QuotaExceeded}]}
