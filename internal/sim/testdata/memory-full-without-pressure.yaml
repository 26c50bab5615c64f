# Memory that is in use and makes nobody wait is no problem.
hosts: [{name: host, count: 3, memoryGiB: 128, busy: 30}]
vms: [{name: cache, hosts: {host-1: 4}, memoryGiB: 31, usedGiB: 29.5}]
want: {moves: 0}
