# A preference is left alone unless the policy names it.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingNodeAffinity, args: {nodeAffinityType: [requiredDuringSchedulingIgnoredDuringExecution]}}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeAffinity]}}
hosts: [{name: hdd}, {name: nvme, labels: {disk: nvme}}]
vms:
  - name: guest
    host: hdd
    memoryGiB: 8
    affinity: &fast
      nodeAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: 80, preference: {matchExpressions: [{key: disk, operator: In, values: [nvme]}]}}
          - {weight: 20, preference: {matchExpressions: [{key: disk, operator: In, values: [ssd]}]}}
pods: [{name: web, host: hdd, memoryGiB: 8, affinity: *fast}]
want: {moves: 0}
