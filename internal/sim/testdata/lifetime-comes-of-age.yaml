# The pod is renewed when it turns an hour old, and so is its replacement, with no back-off for landing where it was.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: PodLifeTime, args: {maxPodLifeTimeSeconds: 3600}}
        plugins: {deschedule: {enabled: [PodLifeTime]}}
for: 3h
hosts: [{name: home, labels: {disk: ssd}}, {name: other}]
pods: [{name: web, host: home, age: 30m, nodeSelector: {disk: ssd}}]
want: {firstWave: 0, moves: 3, never: [{result: Returned}], settledBy: 2h40m}
