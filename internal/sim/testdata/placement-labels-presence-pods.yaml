# The scheduler would send web to the retiring host. Only api's own selector keeps it from there.
policies:
  - kind: Policy
    apiVersion: v1
    predicates:
      - {name: NotRetiring, argument: {labelsPresence: {labels: [retiring], presence: false}}}
hosts:
  - {name: old, labels: {retiring: "true"}}
  - {name: staying, count: 2, labels: {disk: fast}}
pods:
  - {name: ballast, host: staying-2, cores: 40, memoryGiB: 100, owner: None}
  - {name: web, hosts: {staying-1: 2}}
  - {name: api, hosts: {staying-1: 2}, nodeSelector: {disk: fast}}
want:
  moves: 1
  moved: [{name: api, action: Evict, landed: staying-2}]
  blocked: [{name: web, reason: PlacementRule, detail: retiring}]
