# Three pools on two of six hosts. The fewest migrations that even them out are 4, 4 and 5.
hosts: [{name: host, count: 6}]
vms:
  - {name: blue, namespace: clusters-blue, pool: Spread, hosts: {host-1: 3, host-2: 3}, busy: 2}
  - {name: green, namespace: clusters-green, pool: Spread, hosts: {host-1: 4, host-2: 2}, busy: 3}
  - {name: red, namespace: clusters-red, pool: Spread, hosts: {host-1: 5, host-2: 4}, busy: 1}
metrics: {lag: 1m}
want:
  moves: 13
  spread: {blue: [1, 1, 1, 1, 1, 1], green: [1, 1, 1, 1, 1, 1], red: [2, 2, 2, 1, 1, 1]}
