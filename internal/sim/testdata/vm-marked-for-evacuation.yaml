# KubeVirt is about to migrate the marked VM, which takes one of the host's two slots.
hosts: [{name: host, count: 4}]
vms:
  - {name: marked, host: host-1, busy: 5, evacuatedIn: 2m}
  - {name: workers, pool: Spread, hosts: {host-1: 4}}
want: {firstWave: 1, moves: 3, never: [{name: marked}]}
