# The descheduler counts a full node as a target.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemoveDuplicates}
        plugins: {balance: {enabled: [RemoveDuplicates]}}
hosts: [{name: roomy}, {name: full, memoryGiB: 4}]
pods: [{name: web, hosts: {roomy: 2}, memoryGiB: 8}]
want: {moves: 0, blocked: [{name: web, reason: InsufficientResources}]}
