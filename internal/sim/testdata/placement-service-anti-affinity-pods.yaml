# Either pod would cool the host. The scheduler would put api in the zone of its sibling, so web goes.
policies:
  - kind: Policy
    apiVersion: v1
    priorities:
      - {name: Zone, weight: 1, argument: {serviceAntiAffinity: {label: zone}}}
hosts:
  - {name: hot, busy: 22, labels: {zone: a}}
  - {name: warm, busy: 8, labels: {zone: b}}
  - {name: near, busy: 15, labels: {zone: b}}
  - {name: far, busy: 5, labels: {zone: c}}
pods:
  - {name: ballast, hosts: {far: 1, warm: 1}, cores: 40, memoryGiB: 100, owner: None}
  - {name: api, service: true, hosts: {hot: 1, warm: 1}, busy: 11}
  - {name: web, service: true, hosts: {hot: 1, far: 1}, busy: 10}
want: {moves: 1, moved: [{name: web, action: Evict, goal: Load, landed: near}]}
