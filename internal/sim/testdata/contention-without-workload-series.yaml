# Nothing says how much the host is asked for, so each move has to show in the readings before the next is made.
hosts: [{name: full}, {name: idle, count: 3}]
vms: [{name: batch, hosts: {full: 10}, cores: 16, busy: 13}]
metrics: {noWorkloads: true, noPressure: true, lag: 1m}
policies: [{apiVersion: virt-rebalancer.io/v1alpha1, kind: RebalancePolicy, base: BuiltIn, goals: {load: {eagerness: ContentionOnly}}}]
want: {moves: 3, calmFrom: 30m}
