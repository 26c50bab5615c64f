# Removing a failed pod takes no replica away, so minReplicas does not keep it.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig: [{name: DefaultEvictor, args: {minReplicas: 2}}, {name: RemoveFailedPods}]
        plugins: {deschedule: {enabled: [RemoveFailedPods]}}
hosts: [{name: host, count: 2}]
pods: [{name: failed, host: host-1, status: {phase: Failed}}]
want: {moves: 1}
