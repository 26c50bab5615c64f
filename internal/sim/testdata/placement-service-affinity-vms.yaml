# The pool's Service is in the east, so it spreads there, and the west's empty hosts do not count.
policies:
  - kind: Policy
    apiVersion: v1
    predicates:
      - {name: Region, argument: {serviceAffinity: {labels: [region]}}}
hosts:
  - {name: east, count: 2, labels: {region: east}}
  - {name: west, count: 2, labels: {region: west}}
vms: [{name: workers, pool: Spread, service: true, hosts: {east-1: 4}}]
want: {moves: 2, moved: [{to: east-2}, {to: east-2}], spread: {workers: [2, 2]}}
