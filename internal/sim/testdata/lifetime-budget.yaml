# Age is no reason to break a budget.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: PodLifeTime, args: {maxPodLifeTimeSeconds: 86400}}
        plugins: {deschedule: {enabled: [PodLifeTime]}}
hosts: [{name: host, count: 2}]
pods: [{name: guarded, hosts: {host-1: 2}, maxUnavailable: 0}]
want: {moves: 0, blocked: [{name: guarded, goal: Lifecycle, reason: BudgetSpent}]}
