# Three that shun each other share a host. One of each kind may stay.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingInterPodAntiAffinity}
        plugins: {deschedule: {enabled: [RemovePodsViolatingInterPodAntiAffinity]}}
hosts: [{name: host, count: 3}]
vms:
  - name: db
    hosts: {host-1: 3}
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db}}}
pods:
  - name: web
    hosts: {host-1: 3}
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web}}}
want:
  moves: 4
  moved: [{name: db, action: Migrate, goal: Rules}, {name: web, action: Evict, goal: Rules}]
  spread: {db: [1, 1, 1], web: [1, 1, 1]}
