# A bare pod may go once it has failed, and not before.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: DefaultEvictor, args: {podProtections: {defaultDisabled: [FailedBarePods]}}}
          - {name: PodLifeTime, args: {maxPodLifeTimeSeconds: 86400}}
        plugins: {deschedule: {enabled: [PodLifeTime]}}
hosts: [{name: host, count: 2}]
pods:
  - {name: failed, host: host-1, owner: None, status: {phase: Failed}}
  - {name: running, host: host-1, owner: None}
want: {moves: 1, moved: [{name: failed}]}
