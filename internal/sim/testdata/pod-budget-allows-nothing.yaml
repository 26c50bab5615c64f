hosts: [{name: host, count: 2}]
pods:
  - {name: guarded, hosts: {host-1: 2}, maxUnavailable: 0}
  - {name: web, hosts: {host-1: 2}}
want:
  moves: 1
  spread: {guarded: [2], web: [1, 1]}
  blocked: [{name: guarded, reason: BudgetSpent, detail: guarded}]
