# The pin of an earlier migration, and the CPU model, are no rules of the user.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingNodeAffinity, args: {nodeAffinityType: [requiredDuringSchedulingIgnoredDuringExecution]}}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeAffinity]}}
hosts: [{name: host, count: 2}]
vms: [{name: guest, host: host-2, migratedAgo: 20h}]
want: {moves: 0}
