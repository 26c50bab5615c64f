# Both cool hosts have the same mean, but the first peaks whenever the VM does.
hosts: [{name: hot, busy: 60}, {name: a}, {name: b, busy: 0.5}]
vms:
  - {name: app, host: hot, cores: 32, busy: 16, steps: [{at: -45m, busy: 8}, {at: -30m, busy: 16}, {at: -15m, busy: 8}, {at: -5m, busy: 12}]}
  - {name: twin, host: a, cores: 32, busy: 16, steps: [{at: -45m, busy: 8}, {at: -30m, busy: 16}, {at: -15m, busy: 8}, {at: -5m, busy: 12}]}
  - {name: opposite, host: b, cores: 32, busy: 8, steps: [{at: -45m, busy: 16}, {at: -30m, busy: 8}, {at: -15m, busy: 16}, {at: -5m, busy: 12}]}
want: {moves: 1, moved: [{name: app, to: b}]}
