# Hosts outside the policy's selector are neither sources nor destinations.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    nodeSelector: pool=main
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingNodeTaints}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
hosts:
  - {name: old, labels: {pool: main}, taints: [{key: retired, effect: NoSchedule}]}
  - {name: old-outside, taints: [{key: retired, effect: NoSchedule}]}
  - {name: idle-outside}
  - {name: new, busy: 40, labels: {pool: main}}
vms: [{name: guest, hosts: {old: 1, old-outside: 1}}]
want: {moves: 1, moved: [{from: old, landed: new}]}
