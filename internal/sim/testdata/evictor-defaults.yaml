# Local storage and critical priority protect a pod. Every launcher has local storage, and its VM moves all the same.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingNodeTaints}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
hosts: [{name: old, zone: a, taints: [{key: retired, effect: NoSchedule}]}, {name: new, zone: a}]
vms: [{name: guest, host: old, volumeZone: a}]
pods:
  - {name: scratch, host: old, localStorage: true}
  - {name: claim, host: old, volumeZone: a}
  - {name: critical, host: old, priority: 2000000000}
want:
  moves: 2
  moved: [{name: guest, action: Migrate}, {name: claim}]
  blocked: [{name: scratch, reason: Protected}, {name: critical, reason: Protected}]
