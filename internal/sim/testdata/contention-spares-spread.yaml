# The pool's VM would help the saturated host most, but the other one is enough.
hosts: [{name: busy, busy: 58}, {name: other, count: 2, busy: 10}]
vms:
  - {name: workers, hosts: {busy: 1, other-1: 1, other-2: 1}, pool: Spread, cores: 32, busy: 30}
  - {name: app, host: busy, cores: 16, busy: 10}
want: {moves: 1, moved: [{name: app}], calmFrom: 2m}
