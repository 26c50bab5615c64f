# The policy asks for pressure, which the kernels do not report, so use stands in.
hosts:
  - {name: hot, busy: 48}
  - {name: cool, count: 2, busy: 30}
vms: [{name: app, host: hot, busy: 12}]
metrics: {noPressure: true}
config:
  profiles: [KubeVirtRelieveAndMigrate]
  profileCustomizations: {devActualUtilizationProfile: PrometheusCPUPSIPressure, devDeviationThresholds: AsymmetricLow}
want: {moves: 1, warnings: [pressure]}
