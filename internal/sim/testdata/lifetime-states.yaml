# Both the age and a state must match.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: PodLifeTime, args: {maxPodLifeTimeSeconds: 600, states: [ImagePullBackOff, Succeeded]}}
        plugins: {deschedule: {enabled: [PodLifeTime]}}
for: 5m
hosts: [{name: host, count: 2}]
pods:
  - {name: stuck, host: host-1, age: 1h, status: {phase: Pending, waiting: ImagePullBackOff}}
  - {name: just-stuck, host: host-1, age: 1m, status: {phase: Pending, waiting: ImagePullBackOff}}
  - {name: creating, host: host-1, age: 1h, status: {phase: Pending}}
  - {name: done, host: host-1, owner: Job, age: 1h, status: {phase: Succeeded}}
  - {name: healthy, host: host-1}
want: {moves: 2, moved: [{name: stuck, result: Succeeded}, {name: done, result: Succeeded}]}
