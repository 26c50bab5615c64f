# Only pods of the included kind of owner are renewed.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: PodLifeTime, args: {maxPodLifeTimeSeconds: 86400, ownerKinds: {include: [StatefulSet]}}}
        plugins: {deschedule: {enabled: [PodLifeTime]}}
hosts: [{name: host, count: 2}]
pods: [{name: db, owner: StatefulSet, host: host-1}, {name: web, host: host-1}]
want: {moves: 1, moved: [{name: db, result: Succeeded}]}
