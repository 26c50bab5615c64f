# The pool's VM has room under the ceiling only once the hot host has been relieved.
hosts: [{name: a, busy: 10}, {name: b, busy: 64}, {name: c, count: 2, labels: {small: "yes"}}]
vms:
  - name: workers
    pool: Spread
    hosts: {a: 2}
    busy: 12
    affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: small, operator: DoesNotExist}]}]}}}
  - {name: app, host: b, busy: 25}
want: {firstWave: 1, spread: {workers: [1, 1]}}
