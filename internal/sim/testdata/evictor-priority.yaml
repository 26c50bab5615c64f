# The threshold itself is protected, for VMs too.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: DefaultEvictor, args: {priorityThreshold: {value: 1000}}}
          - {name: RemovePodsViolatingNodeTaints}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: new}]
vms: [{name: low-vm, host: old, priority: 999}, {name: high-vm, host: old, priority: 1000}]
pods: [{name: low, host: old, priority: 999}, {name: high, host: old, priority: 1000}]
want: {moves: 2, moved: [{name: low-vm}, {name: low}], blocked: [{name: high-vm, reason: Protected}]}
