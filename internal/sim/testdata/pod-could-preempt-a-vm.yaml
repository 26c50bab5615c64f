# The replica fits the other host once, but not twice, and outranks the VM there.
hosts: [{name: host, count: 2, memoryGiB: 64}]
vms: [{name: guest, host: host-2, memoryGiB: 32}]
pods: [{name: urgent, hosts: {host-1: 2}, memoryGiB: 20, priority: 1000}]
want: {moves: 0, blocked: [{name: urgent, reason: PreemptionRisk}]}
