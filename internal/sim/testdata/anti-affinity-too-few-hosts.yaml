# An evicted third replica would stay Pending.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingInterPodAntiAffinity}
        plugins: {deschedule: {enabled: [RemovePodsViolatingInterPodAntiAffinity]}}
hosts: [{name: host, count: 2}]
vms:
  - name: db
    hosts: {host-1: 2, host-2: 1}
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db}}}
pods:
  - name: web
    hosts: {host-1: 2, host-2: 1}
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}
want: {moves: 0, blocked: [{name: db, goal: Rules, reason: NoBetterNode}, {name: web, goal: Rules, reason: NoBetterNode}]}
