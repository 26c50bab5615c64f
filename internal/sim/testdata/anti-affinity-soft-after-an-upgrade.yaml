# An upgrade left the replicas together. They are parted one at a time.
config: {profiles: [SoftTopologyAndDuplicates]}
hosts: [{name: host, count: 3}]
kubeVirt: {absent: true}
pods:
  - name: api
    hosts: {host-1: 3}
    affinity:
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: 100, podAffinityTerm: {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: api}}}}
want: {moves: 2, firstWave: 1, spread: {api: [1, 1, 1]}}
