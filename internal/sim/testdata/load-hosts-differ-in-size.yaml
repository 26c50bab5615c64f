# 14 cores are 11 points on a large host, and 88 on the idle small one.
hosts:
  - {name: hot, cores: 128, busy: 50}
  - {name: large, cores: 128, busy: 30}
  - {name: small, cores: 16, busy: 3}
vms: [{name: app, host: hot, cores: 16, busy: 14}]
want: {moves: 1, moved: [{to: large}]}
