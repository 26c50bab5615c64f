# Either pod would cool the host. The scheduler would put api where there is no rack, so web goes.
policies:
  - kind: Policy
    apiVersion: v1
    priorities:
      - {name: Rack, weight: 1, argument: {labelPreference: {label: rack, presence: true}}}
hosts:
  - {name: hot, busy: 18, labels: {web: "yes"}}
  - {name: bare, busy: 15}
  - {name: racked, busy: 15, labels: {web: "yes", rack: r1}}
pods:
  - {name: ballast, host: racked, cores: 40, memoryGiB: 100, owner: None}
  - {name: api, host: hot, busy: 11}
  - {name: web, host: hot, busy: 10, nodeSelector: {web: "yes"}}
want: {moves: 1, moved: [{name: web, action: Evict, goal: Load, landed: racked}]}
