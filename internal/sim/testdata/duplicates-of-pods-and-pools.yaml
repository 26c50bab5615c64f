# Each VM has an owner of its own, so it is the node pool that makes duplicates.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemoveDuplicates}
        plugins: {balance: {enabled: [RemoveDuplicates]}}
hosts: [{name: host, count: 3}]
vms:
  - {name: workers, pool: AntiAffinity, hosts: {host-1: 3}}
  - {name: unrelated, hosts: {host-1: 3}}
pods: [{name: web, hosts: {host-1: 5}}]
want:
  moves: 5
  spread: {workers: [1, 1, 1], unrelated: [3], web: [2, 2, 1]}
