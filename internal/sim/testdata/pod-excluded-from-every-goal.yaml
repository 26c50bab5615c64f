# Old, restarting, piled up, and on a host that is tainted and full by requests. Only the one in an ordinary namespace moves.
config:
  profiles: [AffinityAndTaints, SoftTopologyAndDuplicates, LifecycleAndUtilization]
  profileCustomizations: {namespaces: {excluded: [payments]}}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: new, count: 2}]
vms: [{name: ledger, namespace: payments, pool: Spread, hosts: {old: 2}}]
pods:
  - {name: api, namespace: payments, hosts: {old: 2}, cores: 15, status: {restarts: 200}}
  - {name: operator, namespace: openshift-made-later, hosts: {old: 2}, cores: 15, status: {restarts: 200}}
  - {name: web, host: old}
want: {moves: 1, moved: [{name: web, goal: Rules}]}
