# One host is preferred and another has room, which is enough for the descheduler to evict for ever.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingNodeAffinity, args: {nodeAffinityType: [preferredDuringSchedulingIgnoredDuringExecution]}}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeAffinity]}}
hosts: [{name: hdd}, {name: roomy}, {name: nvme, memoryGiB: 4, labels: {disk: nvme}}]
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
want: {moves: 0, blocked: [{name: guest, goal: Spread}, {name: web, goal: Spread}]}
