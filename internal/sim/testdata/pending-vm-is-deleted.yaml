# Its owner gives up during the first wave, so the third move is never made.
for: 30m
hosts: [{name: host, count: 4}]
vms:
  - {name: small, memoryGiB: 20, hosts: {host-1: 7, host-2: 7, host-3: 7, host-4: 7}}
  - {name: large, memoryGiB: 160, pending: 1, deletedIn: 5s}
want: {moves: 2, unblocked: true}
