# Only a pod that has been unready for long is renewed.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: PodLifeTime, args: {conditions: [{type: Ready, status: "False", minTimeSinceLastTransitionSeconds: 36000}]}}
        plugins: {deschedule: {enabled: [PodLifeTime]}}
hosts: [{name: host, count: 2}]
pods:
  - {name: long-unready, host: host-1, age: 11h, status: {waiting: CrashLoopBackOff}}
  - {name: just-unready, host: host-1, age: 1h, status: {waiting: CrashLoopBackOff}}
  - {name: healthy, host: host-1}
want: {moves: 1, moved: [{name: long-unready}]}
