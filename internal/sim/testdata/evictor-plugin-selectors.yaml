# A plugin has selectors of its own.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingNodeTaints, args: {labelSelector: {matchLabels: {tier: front}}, namespaces: {include: [lab]}}}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: new}]
namespaces: [{name: lab, labels: {stage: test}}]
vms:
  - {name: chosen-vm, namespace: lab, host: old, labels: {tier: front}}
  - {name: unlabelled-vm, namespace: lab, host: old}
  - {name: elsewhere-vm, host: old, labels: {tier: front}}
pods:
  - {name: chosen, namespace: lab, host: old, labels: {tier: front}}
  - {name: unlabelled, namespace: lab, host: old}
  - {name: elsewhere, host: old, labels: {tier: front}}
want: {moves: 2, moved: [{name: chosen-vm}, {name: chosen}]}
