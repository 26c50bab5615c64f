# A host is saturated from 30m on. The hour's mean would take half an hour to show it.
hosts: [{name: busy}, {name: other, count: 3, busy: 40}]
vms:
  - {name: batch, hosts: {busy: 12}, cores: 16, busy: 0.5, steps: [{at: 30m, busy: 9}]}
metrics: {lag: 1m}
for: 39m30s
want: {moved: [{name: batch, goal: Load, result: Succeeded}, {name: batch, goal: Load, result: Succeeded}]}
