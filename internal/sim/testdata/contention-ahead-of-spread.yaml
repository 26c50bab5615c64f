# Three piled node pools want more moves than a plan holds, and three other hosts are saturated.
hosts: [{name: busy, count: 3}, {name: pile, count: 3}, {name: spare, count: 8}]
vms:
  - {name: batch, hosts: {busy-1: 8, busy-2: 8, busy-3: 8}, cores: 16, busy: 14}
  - {name: red, hosts: {pile-1: 14}, pool: Spread}
  - {name: green, hosts: {pile-2: 14}, pool: Spread}
  - {name: blue, hosts: {pile-3: 14}, pool: Spread}
policies: [{apiVersion: virt-rebalancer.io/v1alpha1, kind: RebalancePolicy, limits: {perPlan: 20}}]
for: 30m
want: {first: {name: batch, goal: Load}, calmFrom: 2m, moved: [{name: red, goal: Spread}]}
