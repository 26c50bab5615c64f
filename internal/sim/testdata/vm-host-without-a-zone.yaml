# A host without the label is no zone to spread over.
hosts: [{name: a, zone: one}, {name: b}, {name: c, zone: two, busy: 5}]
vms:
  - name: db
    hosts: {a: 2}
    spread: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway}]
want: {moves: 1, moved: [{to: c}]}
