# Load rises between two cycles that are an hour apart.
hosts: [{name: host, count: 3, busy: 20}]
vms: [{name: batch, hosts: {host-1: 2}, cores: 24, busy: 1, steps: [{at: 5m, busy: 20}]}]
for: 5h
every: 1h
want: {moved: [{name: batch, goal: Load}], spread: {batch: [1, 1]}, settledBy: 1h}
