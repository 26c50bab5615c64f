# Going back is right when the label does.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingNodeAffinity, args: {nodeAffinityType: [requiredDuringSchedulingIgnoredDuringExecution]}}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeAffinity]}}
for: 2h
hosts:
  - {name: first, changes: [{at: 1h, labels: {role: ingress}}]}
  - {name: second, labels: {role: ingress}, changes: [{at: 1h, remove: [role]}]}
vms: [{name: gateway, host: first, nodeSelector: {role: ingress}}]
pods: [{name: router, host: first, nodeSelector: {role: ingress}}]
want: {moves: 4, moved: [{name: gateway, landed: first}, {name: router, landed: first}]}
