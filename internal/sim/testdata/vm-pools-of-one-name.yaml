# Taken together the two pools would look even.
hosts: [{name: host, count: 2}]
vms:
  - {name: workers, namespace: clusters-blue, pool: Spread, hosts: {host-1: 2}}
  - {name: workers, namespace: clusters-green, pool: Spread, hosts: {host-2: 2}}
want:
  moves: 2
  spread: {clusters-blue/workers: [1, 1], clusters-green/workers: [1, 1]}
