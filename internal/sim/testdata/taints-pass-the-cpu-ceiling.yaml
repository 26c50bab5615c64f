# A broken rule may take a host past the CPU ceiling, but never past that for memory.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingNodeTaints}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: new, busy: 85, memoryGiB: 64}]
vms:
  - {name: busy, host: old, cores: 16, busy: 10}
  - {name: large, host: old, memoryGiB: 59, usedGiB: 59}
want: {moves: 1, moved: [{name: busy, landed: new}], blocked: [{name: large, goal: Rules}], warnings: [ceiling]}
