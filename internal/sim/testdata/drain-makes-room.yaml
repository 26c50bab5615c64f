# The large VM fits nowhere until a small one steps aside.
drain: [old]
hosts: [{name: old, memoryGiB: 64}, {name: a, memoryGiB: 64}, {name: b, memoryGiB: 64}]
vms:
  - {name: large, host: old, memoryGiB: 48}
  - {name: small, hosts: {a: 1, b: 1}, memoryGiB: 24}
want: {moves: 2, first: {name: small}, moved: [{name: large, goal: Drain}], empty: [old]}
