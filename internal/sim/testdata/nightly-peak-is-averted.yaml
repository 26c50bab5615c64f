# Two jobs are idle now, but on the last three nights they peaked together. So did a third, on the coolest host.
hosts: [{name: shared, busy: 30}, {name: coolest, busy: 25}, {name: other, busy: 30}]
vms:
  - name: backup
    hosts: {shared: 2}
    cores: 48
    steps: &nights
      - {at: -70h, busy: 45}
      - {at: -69h, busy: 0}
      - {at: -46h, busy: 45}
      - {at: -45h, busy: 0}
      - {at: -22h, busy: 45}
      - {at: -21h, busy: 0}
      - {at: 2h, busy: 45}
      - {at: 3h, busy: 0}
  - {name: report, host: coolest, cores: 48, steps: *nights}
for: 4h
every: 5m
want: {moves: 1, moved: [{name: backup, to: other, goal: Load}], calmFrom: 0s}
