# KubeVirt evacuates a VM that no other host has room for.
for: 20m
hosts: [{name: host, count: 3}, {name: old, cordoned: true}]
vms:
  - {name: small, memoryGiB: 30, usedGiB: 10, hosts: {host-1: 6, host-2: 6, host-3: 6}}
  - {name: large, memoryGiB: 90, usedGiB: 40, host: old, evacuatedIn: 1s}
want: {moves: 1, moved: [{name: small, goal: Pending}], empty: [old]}
