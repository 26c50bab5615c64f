# The other hosts are tainted as moderately loaded, so an evicted replica would come back. A VM is pinned.
hosts: [{name: cool, busy: 10}, {name: warm, count: 2, busy: 30}]
vms: [{name: workers, pool: Spread, hosts: {cool: 3}}]
pods:
  - name: web
    hosts: {cool: 3}
    spread: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway}]
want:
  moves: 2
  spread: {workers: [1, 1, 1], web: [3]}
  taints: {cool: [], warm-1: [appropriate], warm-2: [appropriate]}
  blocked: [{name: web, reason: WouldReturn}]
