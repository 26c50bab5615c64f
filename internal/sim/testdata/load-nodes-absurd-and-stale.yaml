# Neither host is a source or a destination, however busy or idle it really is.
hosts:
  - {name: hot, busy: 40}
  - {name: cool, busy: 20}
  - {name: absurd, fault: Absurd, busy: 60}
  - {name: stale, fault: Stale}
vms:
  - {name: app, host: hot, busy: 15}
  - {name: small, host: hot, busy: 5}
  - {name: hidden, host: absurd, busy: 25}
want:
  moves: 1
  moved: [{name: app, to: cool}]
  classes: {absurd: Unknown, stale: Unknown}
  warnings: [absurd, stale]
