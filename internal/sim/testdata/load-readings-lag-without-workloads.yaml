# The same lag, and no series for workloads: the host's load is shared out by size.
hosts:
  - {name: hot}
  - {name: cool, count: 2, busy: 30}
vms: [{name: app, hosts: {hot: 5}, cores: 16, busy: 12}]
metrics: {lag: 3m, noWorkloads: true}
want: {moves: 1, warnings: [size]}
