# Either pod would cool the host, but one of them has siblings to cover for it.
hosts:
  - {name: hot, busy: 36}
  - {name: warm, busy: 30}
  - {name: cool, busy: 18}
pods:
  - {name: alone, host: hot, busy: 12}
  - {name: web, hosts: {hot: 1, warm: 1}, busy: 12}
want: {moves: 1, moved: [{name: web, action: Evict, goal: Load, landed: cool}]}
