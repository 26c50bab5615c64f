# Every single move would heat the other host. The best swaps are those with a realtime VM, and a lesser one does without.
hosts: [{name: hot, busy: 14}, {name: cool}]
vms:
  - {name: synth, host: hot, cores: 48, busy: 34, realtime: true}
  - {name: db, host: hot, cores: 48, busy: 32}
  - {name: radio, host: cool, cores: 48, busy: 17, realtime: true}
  - {name: web, host: cool, cores: 48, busy: 23}
want: {moves: 2, moved: [{name: db}, {name: web}]}
