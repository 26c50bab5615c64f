# Every host is busy, so that any move heats its destination. Nobody waits there, though.
hosts: [{name: full, busy: 80}, {name: other, busy: 70}]
vms: [{name: app, hosts: {full: 2}, cores: 16, busy: 12}]
config: {profiles: [KubeVirtRelieveAndMigrate], mode: Automatic, profileCustomizations: {devActualUtilizationProfile: PrometheusCPUUsage, devLowNodeUtilizationThresholds: Medium}}
want: {moves: 1, calmFrom: 2m}
