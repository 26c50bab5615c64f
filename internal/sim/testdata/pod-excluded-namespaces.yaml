# Both namespaces are piled up on a hot host. No goal may touch them.
hosts: [{name: host, count: 3}]
config:
  profiles: [KubeVirtRelieveAndMigrate, SoftTopologyAndDuplicates]
  profileCustomizations:
    devDeviationThresholds: AsymmetricLow
    devActualUtilizationProfile: PrometheusCPUCombined
    namespaces: {excluded: [payments]}
vms:
  - {name: ledger, namespace: payments, pool: Spread, hosts: {host-1: 2}, busy: 12}
  - {name: app, host: host-1, busy: 6}
pods:
  - {name: api, namespace: payments, hosts: {host-1: 2}, busy: 8}
  - {name: operator, namespace: openshift-made-later, hosts: {host-1: 2}, busy: 8}
want: {moves: 1, moved: [{name: app}]}
