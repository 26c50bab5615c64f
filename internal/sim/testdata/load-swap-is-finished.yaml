# The first move of the swap worsens one pool's spread, and the second mends another's. The second goes to a host that is still hot.
hosts: [{name: hot, busy: 74}, {name: cool}]
vms:
  - {name: busy, hosts: {hot: 1, cool: 1}, pool: AntiAffinity, cores: 16, busy: 15}
  - {name: quiet, hosts: {cool: 2}, pool: AntiAffinity, busy: 3}
want: {moves: 2, moved: [{name: busy, to: cool, goal: Load}, {name: quiet, to: hot, goal: Load}]}
