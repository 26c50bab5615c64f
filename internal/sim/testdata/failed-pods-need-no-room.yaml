# A failed pod needs no destination.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemoveFailedPods}
        plugins: {deschedule: {enabled: [RemoveFailedPods]}}
hosts: [{name: host, count: 2, cordoned: true}]
pods: [{name: failed, host: host-1, status: {phase: Failed}}]
want: {moves: 1}
