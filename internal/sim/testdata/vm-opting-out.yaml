hosts: [{name: host, count: 2}, {name: held, hold: true}]
namespaces: [{name: frozen, hold: true}]
vms:
  - {name: by-annotation, pool: Spread, hosts: {host-1: 3}, hold: true}
  - {name: by-namespace, namespace: frozen, pool: Spread, hosts: {host-1: 3}}
  - {name: by-node, pool: Spread, hosts: {held: 3}}
  - {name: by-preference, pool: Spread, hosts: {host-1: 3}, annotations: {descheduler.alpha.kubernetes.io/prefer-no-eviction: ""}}
want:
  moves: 0
  blocked:
    - {name: by-annotation, reason: Held}
    - {name: by-namespace, reason: Held}
    - {name: by-node, reason: Held}
    - {name: by-preference, reason: Held}
