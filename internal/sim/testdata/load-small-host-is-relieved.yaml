# 4 cores are 25 points on the small host, and only 3 on the large one.
hosts:
  - {name: small, cores: 16}
  - {name: large, cores: 128, busy: 50}
vms: [{name: app, hosts: {small: 3}, busy: 4}]
want: {moves: 1, moved: [{to: large}]}
