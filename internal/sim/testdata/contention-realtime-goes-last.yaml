# The realtime VM's move would be the best, and two of the others do as well.
hosts: [{name: busy, busy: 66}, {name: other, count: 2, busy: 60}]
vms:
  - {name: controller, host: busy, cores: 32, busy: 20, realtime: true}
  - {name: web, hosts: {busy: 2}, cores: 16, busy: 10}
want: {moves: 2, never: [{name: controller}], calmFrom: 2m}
