# Load returns after the first wave, so the rest stay where they are.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    goals: {compact: {underusedPercent: {memory: 20}}}
    limits: {migrationsPerHour: 2}
for: 3h
hosts: [{name: a}, {name: b}]
vms:
  - {name: resident, host: a, cores: 100, memoryGiB: 64, busy: 5, steps: [{at: 10m, busy: 95}]}
  - {name: guest, hosts: {b: 5}, busy: 1}
want: {emptied: [b], moves: 2, empty: []}
