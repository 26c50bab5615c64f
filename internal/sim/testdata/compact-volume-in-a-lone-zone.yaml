# The emptiest host has a pod whose volume no other host can reach. It stays, and another host goes.
config: {profiles: [CompactAndScale]}
hosts: [{name: lone, zone: east}, {name: a, zone: west}, {name: b, zone: west}]
vms:
  - {name: guest, hosts: {a: 3, b: 2}, volumeZone: west}
pods:
  - {name: db, host: lone, owner: StatefulSet, volumeZone: east}
want:
  never: [{from: lone}]
  blocked: [{name: db, node: lone, goal: Compact}]
  empty: [b]
