hosts: [{name: a, count: 2, zone: a}, {name: b, count: 2, zone: b}]
pods:
  - name: web
    cores: 8
    memoryGiB: 16
    hosts: {a-1: 2, a-2: 2}
    spread: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: DoNotSchedule}]
want: {moves: 2, moved: [{goal: Rules}, {goal: Rules}], spread: {web: [1, 1, 1, 1]}}
