# Only the VMs of a spread pool may leave the saturated host, and every other host has one of them already.
hosts: [{name: busy, busy: 75}, {name: other, count: 2, busy: 10}]
vms: [{name: workers, hosts: {busy: 1, other-1: 1, other-2: 1}, pool: Spread, cores: 32, busy: 30}]
want: {moves: 1, moved: [{name: workers, from: busy, goal: Load}], calmFrom: 2m}
