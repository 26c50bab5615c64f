# Both hosts are underused now, but their jobs would saturate one host every night.
hosts: [{name: host, count: 2, busy: 5}]
vms:
  - name: backup
    hosts: {host-1: 1, host-2: 1}
    cores: 64
    steps: [{at: -46h, busy: 55}, {at: -44h, busy: 0}, {at: -22h, busy: 55}, {at: -20h, busy: 0}, {at: 2h, busy: 55}, {at: 3h, busy: 0}]
policies: [{apiVersion: virt-rebalancer.io/v1alpha1, kind: RebalancePolicy, base: BuiltIn, goals: {compact: {underusedPercent: {cpu: 20, memory: 20}}}}]
for: 4h
every: 5m
want: {moves: 0, calmFrom: 0s}
