# The only VM worth the usual gain is too dirty to move, so the small ones go.
hosts: [{name: hot, busy: 20}, {name: cool, count: 3, busy: 30}]
vms:
  - {name: dirty, host: hot, busy: 10, dirtyMiB: 2048}
  - {name: small, hosts: {hot: 12}, busy: 2}
want: {moves: 4, never: [{name: dirty}], blocked: [{name: dirty, reason: TooDirty}]}
