# One VM has two live pods, and the others have Completed ones. The pool is as even as it can be.
hosts: [{name: host, count: 4}]
vms:
  - {name: workers, pool: Spread, hosts: {host-2: 1, host-3: 1}, migratedAgo: 20h}
  - name: moving
    host: host-1
    migratingTo: host-4
    memoryGiB: 128
    labels: {hypershift.openshift.io/nodepool-name: workers}
want: {moves: 0}
