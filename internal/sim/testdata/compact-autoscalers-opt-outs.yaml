# Each of the autoscalers' opt-outs keeps its host. Only the host without one goes.
config: {profiles: [CompactAndScale]}
hosts:
  - {name: a, annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: "true"}}
  - {name: b, annotations: {karpenter.sh/do-not-disrupt: "true"}}
  - {name: c}
  - {name: d}
  - {name: plain, annotations: {cluster-autoscaler.kubernetes.io/scale-down-disabled: "false"}}
vms:
  - {name: first, host: a}
  - {name: second, host: b}
  - {name: undisturbed, host: c, annotations: {karpenter.sh/do-not-disrupt: "true"}}
  - {name: guest, hosts: {plain: 2}}
pods:
  - {name: unsafe, host: d, annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: "false"}}
want:
  moves: 2
  empty: [plain]
  blocked:
    - {node: a, goal: Compact, detail: scale-down-disabled}
    - {node: b, goal: Compact, detail: do-not-disrupt}
    - {node: c, name: undisturbed, detail: do-not-disrupt}
    - {node: d, name: unsafe, detail: safe-to-evict}
