# The room that the pod gives up is room enough.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: PodLifeTime, args: {maxPodLifeTimeSeconds: 86400}}
        plugins: {deschedule: {enabled: [PodLifeTime]}}
hosts: [{name: snug, memoryGiB: 10}, {name: tiny, memoryGiB: 2}]
pods: [{name: web, host: snug, memoryGiB: 8}]
want: {moves: 1, moved: [{name: web, landed: snug, result: Succeeded}]}
