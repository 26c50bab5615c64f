# A protected namespace, local storage and a cooldown do not stop a drain. A DaemonSet's pod stays, and a budget is waited for.
drain: [old]
hosts: [{name: old}, {name: new}]
vms: [{name: guest, host: old, migratedAgo: 5m}]
pods:
  - {name: dns, namespace: openshift-dns, hosts: {old: 2}, localStorage: true, maxUnavailable: 1}
  - {name: agent, owner: DaemonSet, hosts: {old: 1, new: 1}}
want: {moves: 3, never: [{name: agent}], emptied: [old], empty: [old]}
