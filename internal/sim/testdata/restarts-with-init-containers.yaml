# Restarts add up over the containers.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsHavingTooManyRestarts, args: {podRestartThreshold: 10, includingInitContainers: true}}
        plugins: {deschedule: {enabled: [RemovePodsHavingTooManyRestarts]}}
hosts: [{name: host, count: 2}]
vms: [{name: guest, host: host-1}]
pods:
  - {name: at-threshold, host: host-1, status: {restarts: 10}}
  - {name: below, host: host-1, status: {restarts: 9}}
  - {name: with-init, host: host-1, status: {restarts: 5, initRestarts: 5}}
  - {name: looping, host: host-1, status: {restarts: 50, waiting: CrashLoopBackOff}}
want: {moves: 3, moved: [{name: with-init}], never: [{name: below}]}
