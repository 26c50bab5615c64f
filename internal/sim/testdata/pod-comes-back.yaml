# The scheduler puts every replacement back. The owner is tried less and less often.
hosts: [{name: host, count: 2}]
pods: [{name: homing, hosts: {host-1: 2}, returns: true}]
for: 100m
want:
  moved: [{result: Returned}]
  growingPauses: true
  blocked: [{name: homing, reason: BackingOff}]
