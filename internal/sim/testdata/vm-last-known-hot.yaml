# With no load to read, the host that was last seen hot comes last, though it looks emptiest.
hosts:
  - {name: a, taints: [{key: nodeutilization.descheduler.openshift.io/overutilized, value: "true", effect: PreferNoSchedule}]}
  - {name: b}
  - {name: c}
vms: [{name: workers, pool: Spread, hosts: {b: 2}}, {name: other, host: c}]
metrics: {absent: true}
want: {moves: 1, moved: [{to: c}]}
