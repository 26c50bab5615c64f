# The readings show the old load for minutes after the move.
hosts:
  - {name: hot, busy: 12}
  - {name: cool, count: 2, busy: 30}
vms: [{name: app, hosts: {hot: 4}, busy: 12}]
metrics: {lag: 3m}
want: {moves: 1, settledBy: 1m}
