# Only the listed exit codes count.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemoveFailedPods, args: {exitCodes: [2]}}
        plugins: {deschedule: {enabled: [RemoveFailedPods]}}
hosts: [{name: host, count: 2}]
pods:
  - {name: evicted, host: host-1, status: {phase: Failed, reason: Evicted, exitCode: 137}}
  - {name: crashed, host: host-1, status: {phase: Failed, exitCode: 2}}
  - {name: batch, host: host-1, owner: Job, status: {phase: Failed, reason: Evicted, exitCode: 2}}
want: {moves: 2, moved: [{name: crashed}, {name: batch}]}
