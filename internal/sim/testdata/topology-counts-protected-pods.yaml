# The descheduler leaves protected pods out of the count, and sees no skew here.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingTopologySpreadConstraint}
        plugins: {balance: {enabled: [RemovePodsViolatingTopologySpreadConstraint]}}
hosts: [{name: a, zone: a}, {name: b, zone: b}]
pods:
  - name: cache
    hosts: {a: 2}
    localStorage: true
    labels: {tier: front}
    spread: &front [{topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {tier: front}}}]
  - {name: web, host: a, labels: {tier: front}, spread: *front}
want: {moves: 1, moved: [{name: web, landed: b}]}
