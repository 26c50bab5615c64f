# A host is busy for 25 minutes, and in the three days before it never was.
hosts: [{name: host, count: 4, busy: 30}]
vms: [{name: build, hosts: {host-1: 8}, cores: 16, steps: [{at: 0s, busy: 6}, {at: 25m, busy: 0}]}]
for: 2h
want: {moves: 0}
