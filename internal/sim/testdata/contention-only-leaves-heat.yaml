# One host is saturated and another is only hot.
hosts: [{name: full}, {name: hot}, {name: idle, count: 4}]
vms:
  - {name: batch, hosts: {full: 5}, cores: 32, busy: 21}
  - {name: web, hosts: {hot: 5}, cores: 16, busy: 15}
policies: [{apiVersion: virt-rebalancer.io/v1alpha1, kind: RebalancePolicy, base: BuiltIn, goals: {load: {eagerness: ContentionOnly}}}]
want:
  moves: 1
  moved: [{name: batch}]
  calmFrom: 2m
  classes: {hot: Hot}
  blocked: [{node: hot, reason: GainTooSmall, detail: ContentionOnly}]
