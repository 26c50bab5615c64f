# The pool would be spread better with the quiet host, but that is being emptied.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    goals:
      compact: {underusedPercent: {memory: 20}}
      topologySpread: [{scheduleAnyway: true}]
hosts: [{name: a}, {name: b}, {name: quiet}]
vms:
  - {name: workers, pool: Spread, hosts: {a: 4, b: 2}, memoryGiB: 32}
  - {name: guest, hosts: {quiet: 3}}
want: {never: [{to: quiet}], moved: [{name: workers, goal: Spread}], spread: {workers: [3, 3]}, empty: [quiet]}
