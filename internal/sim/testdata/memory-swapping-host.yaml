# No host is hot by CPU, and one has 97% of its memory in use.
hosts: [{name: host, count: 3, memoryGiB: 128, busy: 30}]
vms:
  - {name: cache, hosts: {host-1: 4}, memoryGiB: 31, usedGiB: 31, busy: 1}
  - {name: web, hosts: {host-2: 4, host-3: 4}, memoryGiB: 16, usedGiB: 8, busy: 1}
metrics: {lag: 1m}
want: {moves: 1, moved: [{name: cache, from: host-1, goal: Load}], calmFrom: 10m, classes: {host-1: Cool}}
