# The busiest VM has a PCI device, and an eviction would stop it.
hosts: [{name: hot, busy: 25}, {name: cool, count: 2, busy: 30}]
vms:
  - {name: gpu, host: hot, busy: 23, notMigratable: HostDeviceNotLiveMigratable, evictionStrategy: LiveMigrateIfPossible}
  - {name: neighbour, host: hot, busy: 12}
want:
  moves: 1
  moved: [{name: neighbour, action: Migrate}]
  blocked: [{name: gpu, reason: NotMigratable, detail: HostDevice}]
