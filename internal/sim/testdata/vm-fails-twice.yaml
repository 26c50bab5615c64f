# The VM keeps running, and each try waits longer than the last.
hosts: [{name: hot, busy: 45}, {name: cool, busy: 20}]
vms: [{name: flaky, host: hot, busy: 15, failures: 2}]
for: 8h
want:
  moves: 3
  moved: [{result: Failed}, {result: Failed}, {result: Succeeded}]
  growingPauses: true
  blocked: [{name: flaky, reason: BackingOff}]
