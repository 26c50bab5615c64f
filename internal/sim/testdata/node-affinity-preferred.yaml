# Each goes straight to the host that it likes best.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingNodeAffinity, args: {nodeAffinityType: [preferredDuringSchedulingIgnoredDuringExecution]}}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeAffinity]}}
hosts: [{name: hdd}, {name: a-ssd, labels: {disk: ssd}}, {name: nvme, labels: {disk: nvme}}]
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
want:
  moves: 2
  moved: [{name: guest, action: Migrate, goal: Spread, landed: nvme}, {name: web, action: Evict, goal: Spread, landed: nvme}]
