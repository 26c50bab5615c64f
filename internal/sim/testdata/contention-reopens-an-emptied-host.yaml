# Compaction has emptied a host. When the other saturates, it is relieved at once.
hosts: [{name: host, count: 2, busy: 5}]
vms:
  - name: backup
    hosts: {host-1: 1, host-2: 1}
    cores: 64
    steps: [{at: 2h, busy: 55}]
policies: [{apiVersion: virt-rebalancer.io/v1alpha1, kind: RebalancePolicy, base: BuiltIn, goals: {compact: {underusedPercent: {cpu: 20, memory: 20}}}}]
for: 4h
every: 5m
want: {moves: 2, calmFrom: 3h, settledBy: 2h15m}
