# No replica is Ready, so waiting for the owner to recover would be waiting for ever.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsHavingTooManyRestarts, args: {podRestartThreshold: 10}}
        plugins: {deschedule: {enabled: [RemovePodsHavingTooManyRestarts]}}
hosts: [{name: host, count: 2}]
pods: [{name: looping, hosts: {host-1: 2, host-2: 1}, status: {restarts: 50, waiting: CrashLoopBackOff}}]
want: {moves: 3}
