# The operator's profile mends taints, node affinity and anti-affinity together.
config: {profiles: [AffinityAndTaints]}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: plain}, {name: ssd, labels: {disk: ssd}}]
pods:
  - {name: tainted, host: old}
  - {name: misplaced, host: plain, nodeSelector: {disk: ssd}}
  - {name: both, host: old, nodeSelector: {disk: ssd}}
  - name: twins
    hosts: {plain: 2}
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: twins}}}
want:
  moves: 4
  moved: [{name: tainted}, {name: misplaced, landed: ssd}, {name: both, landed: ssd}, {name: twins, landed: ssd}]
