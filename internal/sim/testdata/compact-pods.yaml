# The scheduler prefers empty hosts, so only the taints keep the replacements off them.
config: {profiles: [CompactAndScale]}
hosts: [{name: a}, {name: b}, {name: c}]
pods:
  - {name: web, hosts: {a: 3}}
  - {name: api, host: b}
  - {name: queue, host: c}
  - {name: agent, owner: DaemonSet, hosts: {a: 1, b: 1, c: 1}}
want: {moves: 2, moved: [{name: api, landed: a}, {name: queue, landed: a}], empty: [b, c]}
