# An idle host shows CPU pressure only because a pod is throttled by its limit.
hosts:
  - {name: idle, throttled: 0.6}
  - {name: other, count: 2, busy: 10}
vms: [{name: app, hosts: {idle: 2}, busy: 5}]
config:
  profiles: [KubeVirtRelieveAndMigrate]
  profileCustomizations: {devActualUtilizationProfile: PrometheusCPUPSIPressureByUtilization}
want: {moves: 0, untainted: true, classes: {idle: Cool}}
