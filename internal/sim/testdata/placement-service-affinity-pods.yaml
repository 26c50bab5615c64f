# The scheduler would send either replica west, which only the one without a Service may go.
policies:
  - kind: Policy
    apiVersion: v1
    predicates:
      - {name: Region, argument: {serviceAffinity: {labels: [region]}}}
hosts:
  - {name: east, count: 2, labels: {region: east}}
  - {name: west, labels: {region: west}}
pods:
  - {name: ballast, host: east-2, cores: 40, memoryGiB: 100, owner: None}
  - {name: web, service: true, hosts: {east-1: 2}}
  - {name: batch, hosts: {east-1: 2}}
want:
  moves: 1
  moved: [{name: batch, action: Evict, landed: west}]
  blocked: [{name: web, reason: PlacementRule, detail: the scheduler may choose west}]
