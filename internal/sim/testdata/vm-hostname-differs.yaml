hosts:
  - {name: host}
  - {name: renamed.example.test, labels: {kubernetes.io/hostname: renamed}}
vms: [{name: workers, pool: Spread, hosts: {host: 2}}]
want: {moves: 1, moved: [{landed: renamed.example.test, result: Succeeded}]}
