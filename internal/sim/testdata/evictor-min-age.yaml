# The young wait until they are an hour old.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: DefaultEvictor, args: {minPodAge: 1h}}
          - {name: RemovePodsViolatingNodeTaints}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
for: 1h
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: new}]
vms: [{name: young-vm, host: old, age: 30m}]
pods: [{name: young, host: old, age: 30m}, {name: grown, host: old, age: 2h}]
want: {firstWave: 1, first: {name: grown}, moves: 3, blocked: [{name: young-vm, reason: Protected}]}
