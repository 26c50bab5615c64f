# The workload and its namespace must both be selected.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: DefaultEvictor, args: {labelSelector: {matchLabels: {tier: front}}, namespaceLabelSelector: {matchLabels: {stage: test}}}}
          - {name: RemovePodsViolatingNodeTaints}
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
