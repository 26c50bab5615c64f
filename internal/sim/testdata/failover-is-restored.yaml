# The large VM could restart on neither of the other hosts, until one gives its VM to the other.
policies: [{apiVersion: virt-rebalancer.io/v1alpha1, kind: RebalancePolicy, failover: {count: 1}}]
hosts: [{name: host, count: 3}]
vms:
  - {name: large, memoryGiB: 220, host: host-1}
  - {name: left, memoryGiB: 40, host: host-2}
  - {name: right, memoryGiB: 50, host: host-3}
want: {moves: 1, moved: [{name: left, goal: Failover, to: host-3}], unblocked: true}
