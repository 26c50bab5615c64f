# The only cool host holds the best victim's anti-affine twin.
hosts: [{name: hot, busy: 33}, {name: cool}]
vms:
  - name: twin
    hosts: {hot: 1, cool: 1}
    busy: 20
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: twin}}}
  - {name: other, host: hot, busy: 17, memoryGiB: 16}
want: {moves: 1, moved: [{name: other, to: cool}]}
