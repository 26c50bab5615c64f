hosts: [{name: host, count: 3}]
pods: [{name: web, hosts: {host-1: 3}, maxUnavailable: 1}]
want: {moves: 2, firstWave: 1, moved: [{action: Evict, goal: Spread}], spread: {web: [1, 1, 1]}}
