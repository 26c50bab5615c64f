# The Service has a VM in zone b already. The zone outweighs the rack, and both the gain.
policies:
  - kind: Policy
    apiVersion: v1
    priorities:
      - {name: Zone, weight: 2, argument: {serviceAntiAffinity: {label: zone}}}
      - {name: Rack, weight: 1, argument: {labelPreference: {label: rack, presence: true}}}
hosts:
  - {name: hot, busy: 44, labels: {zone: a}}
  - {name: racked, busy: 16, labels: {zone: b, rack: r1}}
  - {name: apart, busy: 27, labels: {zone: c}}
  - {name: coolest, busy: 10, labels: {zone: b}}
vms: [{name: db, service: true, hosts: {hot: 1, racked: 1}, cores: 16, busy: 10}]
want: {moves: 1, moved: [{name: db, goal: Load, to: apart}]}
