# Four jobs share a host, and peak for an hour every night. Nothing is known of them at first.
hosts: [{name: host, count: 4, busy: 35}]
vms:
  - name: backup
    hosts: {host-1: 4}
    cores: 48
    busy: 0.5
    steps:
      - {at: 2h, busy: 40}
      - {at: 3h, busy: 0.5}
      - {at: 26h, busy: 40}
      - {at: 27h, busy: 0.5}
      - {at: 50h, busy: 40}
      - {at: 51h, busy: 0.5}
      - {at: 74h, busy: 40}
      - {at: 75h, busy: 0.5}
metrics: {lag: 1m, noHistory: true}
for: 76h
every: 5m
want: {moves: 3, calmFrom: 50h, spread: {backup: [1, 1, 1, 1]}}
