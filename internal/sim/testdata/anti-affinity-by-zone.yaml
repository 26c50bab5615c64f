# Another host of the same zone would mend nothing.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingInterPodAntiAffinity}
        plugins: {deschedule: {enabled: [RemovePodsViolatingInterPodAntiAffinity]}}
hosts: [{name: a, count: 3, zone: a}, {name: b, zone: b}]
vms:
  - name: db
    hosts: {a-1: 1, a-2: 1}
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: db}}}
pods:
  - name: web
    hosts: {a-1: 1, a-2: 1}
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {app: web}}}
want: {moves: 2, moved: [{name: db, landed: b}, {name: web, landed: b}]}
