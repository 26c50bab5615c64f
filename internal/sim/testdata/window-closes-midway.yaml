# Sunday's window runs on into Monday, and closes after the first wave. That wave finishes, and no other starts.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    goals: {taints: [{}]}
    schedule: {windows: [{days: [Sun], from: "22:00", to: "09:01"}]}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: new}]
vms: [{name: guest, hosts: {old: 5}}]
for: 2h
want: {moves: 2, moved: [{result: Succeeded}, {result: Succeeded}], blocked: [{reason: OutsideWindow, detail: "Sun 11 Jan at 22:00 UTC"}]}
