# The only VM that could leave the saturated host must not meet its twin.
hosts: [{name: busy, busy: 75}, {name: other, busy: 10}]
vms:
  - name: db
    hosts: {busy: 1, other: 1}
    cores: 32
    busy: 30
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db}}}
want: {moves: 0, blocked: [{name: db, node: busy, goal: Load}]}
