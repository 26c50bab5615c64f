# A Ready host that Prometheus does not know looks idle, and is not.
hosts:
  - {name: hot, busy: 40}
  - {name: cool, busy: 20}
  - {name: blind, fault: Missing}
vms: [{name: app, host: hot, busy: 15}, {name: small, host: hot, busy: 5}]
want:
  moves: 1
  moved: [{name: app, to: cool}]
  classes: {blind: Unknown}
  warnings: [blind]
