# KubeVirt will never migrate this one, so it takes no slot. It is still left alone.
hosts: [{name: host, count: 4}]
vms:
  - {name: marked, host: host-1, busy: 30, evacuatedIn: 2m, evictionStrategy: External}
  - {name: workers, pool: Spread, hosts: {host-1: 4}}
want: {firstWave: 2, moves: 3, never: [{name: marked}]}
