# The story starts on Monday at 04:00 in New York. Nothing moves until the window opens.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    goals: {taints: [{}]}
    schedule: {timeZone: America/New_York, windows: [{days: [Mon], from: "05:00", to: "06:00"}]}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: new}]
vms: [{name: guest, hosts: {old: 5}}]
for: 2h
want: {firstWave: 0, moves: 5, blocked: [{name: guest, reason: OutsideWindow, detail: "Mon 5 Jan at 05:00 EST"}]}
