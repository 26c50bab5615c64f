# No host has 160 GiB free, though together they have far more. The last of three moves has to wait for a second wave.
hosts: [{name: host, count: 4}]
vms:
  - {name: small, memoryGiB: 20, hosts: {host-1: 7, host-2: 7, host-3: 7, host-4: 7}}
  - {name: large, memoryGiB: 160, pending: 1}
want: {moves: 3, moved: [{goal: Pending, from: host-1}, {goal: Pending, from: host-1}, {goal: Pending, from: host-1}], spread: {large: [1]}, unblocked: true}
