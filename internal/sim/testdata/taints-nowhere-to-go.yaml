# The descheduler would evict the pod, and leave it Pending.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingNodeTaints}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: small, memoryGiB: 4}]
vms: [{name: guest, host: old, memoryGiB: 8}]
pods: [{name: web, host: old, memoryGiB: 8}]
want:
  moves: 0
  blocked: [{name: guest, goal: Rules, reason: InsufficientResources}, {name: web, goal: Rules, reason: InsufficientResources}]
