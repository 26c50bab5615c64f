# For 40 seconds one host is saturated, which lifts its five-minute mean over the threshold.
hosts: [{name: host, count: 8}]
vms:
  - {name: steady, hosts: {host-1: 1, host-2: 1, host-3: 1, host-4: 1, host-5: 1, host-6: 1, host-7: 1, host-8: 1}, busy: 5}
  - {name: spiky, host: host-1, cores: 96, steps: [{at: 2m, busy: 95}, {at: 2m40s, busy: 0}]}
for: 90m
every: 30s
want: {moves: 0, untainted: true}
