# The VMs go to the upgraded host, though it is busier, and not to the one whose turn is still to come.
drain: [draining]
hosts:
  - {name: draining}
  - {name: awaiting, taints: [{key: UpdateInProgress, effect: PreferNoSchedule}]}
  - {name: upgraded, busy: 30}
vms: [{name: workers, pool: Spread, hosts: {draining: 3}, busy: 2}]
want: {moves: 3, never: [{to: awaiting}], emptied: [draining], empty: [draining, awaiting]}
