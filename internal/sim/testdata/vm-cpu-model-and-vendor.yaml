# A host-model VM needs its first host's model, and every VM needs its vendor.
hosts:
  - {name: new, count: 2, cpuModels: [SapphireRapids, Skylake-Server]}
  - {name: amd, cpuModels: [EPYC-Milan, SapphireRapids], cpuVendor: AMD}
  - {name: aged, cpuModels: [Skylake-Server]}
vms: [{name: workers, pool: Spread, hosts: {new-1: 4}}]
want: {moves: 2, never: [{to: amd}, {to: aged}], spread: {workers: [2, 2]}}
