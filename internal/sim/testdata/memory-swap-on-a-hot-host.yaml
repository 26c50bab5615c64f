# Only a swap ends the shortage, and it does nothing for the host's CPU, which is hot too.
hosts: [{name: short, memoryGiB: 100, busy: 70}, {name: other, memoryGiB: 100, busy: 20}]
vms:
  - {name: held, host: short, memoryGiB: 67, usedGiB: 67, hold: true}
  - {name: large, host: short, memoryGiB: 30, usedGiB: 30, busy: 1}
  - {name: kept, host: other, memoryGiB: 47, usedGiB: 47, hold: true}
  - {name: small, host: other, memoryGiB: 18, usedGiB: 18, busy: 1}
policies: [{apiVersion: virt-rebalancer.io/v1alpha1, kind: RebalancePolicy, base: BuiltIn, ceilings: {memoryPercent: 100}}]
want: {moves: 2, moved: [{name: large, to: other}, {name: small, to: short}], calmFrom: 10m}
