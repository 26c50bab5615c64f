# Even zones want three replicas on b, and even hosts want at most two.
hosts: [{name: a, count: 3, zone: a}, {name: b, zone: b}]
pods:
  - name: web
    hosts: {a-1: 6}
    spread:
      - {maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway}
      - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway}
want:
  moved: [{landed: b}, {landed: b}, {landed: a-2}, {landed: a-3}]
  never: [{from: b}, {result: Returned}]
  settledBy: 15m
