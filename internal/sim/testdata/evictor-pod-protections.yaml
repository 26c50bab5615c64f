# Each default is turned round.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: DefaultEvictor, args: {podProtections: {defaultDisabled: [PodsWithLocalStorage, SystemCriticalPods], extraEnabled: [PodsWithPVC]}}}
          - {name: RemovePodsViolatingNodeTaints}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
hosts: [{name: old, zone: a, taints: [{key: retired, effect: NoSchedule}]}, {name: new, zone: a}]
vms: [{name: guest, host: old, volumeZone: a}]
pods:
  - {name: scratch, host: old, localStorage: true}
  - {name: claim, host: old, volumeZone: a}
  - {name: critical, host: old, priority: 2000000000}
want:
  moves: 3
  moved: [{name: guest, action: Migrate}, {name: scratch}, {name: critical}]
  blocked: [{name: claim, reason: Protected}]
