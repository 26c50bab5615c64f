# The only host in a rack would become hot, which no weight outranks.
policies:
  - kind: Policy
    apiVersion: v1
    priorities:
      - {name: Rack, weight: 1000, argument: {labelPreference: {label: rack, presence: true}}}
hosts:
  - {name: hot, busy: 50}
  - {name: racked, busy: 40, labels: {rack: r1}}
  - {name: cool, count: 2, busy: 20}
vms: [{name: db, host: hot, cores: 16, busy: 12}]
want: {moves: 1, moved: [{name: db, to: cool-1}]}
