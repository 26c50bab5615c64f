# An eviction would reboot the one pool's VMs and stop the other's.
hosts: [{name: host, count: 2}]
vms:
  - {name: external, pool: Spread, hosts: {host-1: 2}, evictionStrategy: External}
  - {name: none, pool: Spread, hosts: {host-1: 2}, evictionStrategy: None}
want:
  moves: 2
  moved: [{name: external, action: Migrate}, {name: none, action: Migrate}]
