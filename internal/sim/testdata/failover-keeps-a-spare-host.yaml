# All four VMs would fit on one host, which would leave nowhere to restart them.
policies:
  - {apiVersion: virt-rebalancer.io/v1alpha1, kind: RebalancePolicy, base: Empty, failover: {count: 1}, goals: {compact: {underusedPercent: {memory: 50}}}}
hosts: [{name: host, count: 4}]
vms: [{name: quiet, memoryGiB: 24, hosts: {host-1: 1, host-2: 1, host-3: 1, host-4: 1}}]
want: {moves: 2, empty: [host-1, host-2], blocked: [{goal: Compact, reason: FailoverAtRisk}]}
