# Emptying any host would go against the pool's preferred anti-affinity, which ranks higher.
config: {profiles: [CompactAndScale]}
hosts: [{name: host, count: 2}]
vms: [{name: workers, pool: AntiAffinity, hosts: {host-1: 1, host-2: 1}}]
want: {moves: 0, untainted: true, blocked: [{goal: Compact, reason: WorsensPlacement}]}
