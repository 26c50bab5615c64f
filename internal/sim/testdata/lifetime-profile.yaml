# The operator's profile renews old and restarting pods, outside the protected namespaces.
config: {profiles: [LifecycleAndUtilization], profileCustomizations: {podLifetime: 48h}}
hosts: [{name: host, count: 2}]
vms: [{name: guest, host: host-1}]
pods:
  - {name: old, host: host-1, age: 49h}
  - {name: younger, host: host-1, age: 25h}
  - {name: restarting, host: host-2, age: 1h, status: {restarts: 60, initRestarts: 40}}
  - {name: dns, namespace: openshift-dns, host: host-1}
want: {moves: 2, moved: [{name: old, goal: Lifecycle}, {name: restarting, goal: Lifecycle}]}
