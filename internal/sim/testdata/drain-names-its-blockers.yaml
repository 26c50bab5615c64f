# Each workload that cannot leave is named, and the host does not count as emptied.
drain: [old]
hosts: [{name: old}, {name: new, memoryGiB: 64}]
vms:
  - {name: local, host: old, notMigratable: DisksNotLiveMigratable}
  - {name: held, host: old, hold: true}
  - {name: huge, host: old, memoryGiB: 100}
pods: [{name: db, host: old, maxUnavailable: 0}]
want:
  moves: 0
  emptied: []
  blocked:
    - {name: local, reason: NotMigratable}
    - {name: held, reason: Held}
    - {name: huge, reason: InsufficientResources}
    - {name: db, reason: BudgetSpent}
