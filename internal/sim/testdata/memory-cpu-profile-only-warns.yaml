# A host swaps, under a policy that looks at CPU alone.
hosts: [{name: host, count: 3, memoryGiB: 128, busy: 30}]
vms:
  - {name: cache, hosts: {host-1: 4}, memoryGiB: 31, usedGiB: 31, busy: 1}
  - {name: web, hosts: {host-2: 4, host-3: 4}, memoryGiB: 16, usedGiB: 8, busy: 1}
config: {profiles: [KubeVirtRelieveAndMigrate], mode: Automatic, profileCustomizations: {devActualUtilizationProfile: PrometheusCPUCombined}}
want: {moves: 0, warnings: [under pressure on host-1]}
