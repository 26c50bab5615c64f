# The pod shuns a VM that cannot migrate.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingInterPodAntiAffinity}
        plugins: {deschedule: {enabled: [RemovePodsViolatingInterPodAntiAffinity]}}
hosts: [{name: host, count: 2}]
vms: [{name: db, host: host-1, notMigratable: HostDeviceNotLiveMigratable}]
pods:
  - name: batch
    host: host-1
    affinity:
      podAntiAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: db}}}
want: {moves: 1, moved: [{name: batch, goal: Rules, landed: host-2}]}
