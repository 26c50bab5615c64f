# Only the kinds of owner that are not excluded are spread.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemoveDuplicates, args: {excludeOwnerKinds: [ReplicaSet]}}
        plugins: {balance: {enabled: [RemoveDuplicates]}}
hosts: [{name: host, count: 2}]
pods: [{name: web, hosts: {host-1: 2}}, {name: db, owner: StatefulSet, hosts: {host-1: 2}}]
want: {moves: 1, spread: {web: [2], db: [1, 1]}}
