# The evictor's node selector narrows the destinations.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: DefaultEvictor, args: {nodeFit: true, nodeSelector: disk=ssd}}
          - {name: RemovePodsViolatingNodeTaints}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: idle}, {name: ssd, busy: 40, labels: {disk: ssd}}]
vms: [{name: guest, host: old}]
want: {moves: 1, moved: [{name: guest, landed: ssd}]}
