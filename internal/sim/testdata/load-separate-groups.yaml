# A busy and an idle group of hosts share no workloads. Only the idle group has a host that stands out.
hosts:
  - {name: busy, count: 2, labels: {team: a}, busy: 40}
  - {name: idle, count: 2, labels: {team: b}}
vms:
  - {name: a, hosts: {busy-1: 2, busy-2: 2}, busy: 15, nodeSelector: {team: a}}
  - {name: b, hosts: {idle-1: 2}, busy: 15, nodeSelector: {team: b}}
want:
  moves: 1
  moved: [{name: b, to: idle-2}]
  classes: {busy-1: Cool, busy-2: Cool, idle-1: Hot}
