# Three empty hosts are about to be removed, so the pool is spread over the other two.
hosts:
  - {name: a}
  - {name: b}
  - {name: candidate, taints: [{key: DeletionCandidateOfClusterAutoscaler, effect: PreferNoSchedule}]}
  - {name: deleted, taints: [{key: ToBeDeletedByClusterAutoscaler, effect: NoSchedule}]}
  - {name: disrupted, taints: [{key: karpenter.sh/disrupted, effect: NoSchedule}]}
vms: [{name: workers, pool: Spread, hosts: {a: 6}, tolerations: [{operator: Exists}]}]
want: {moves: 3, spread: {workers: [3, 3]}, empty: [candidate, deleted, disrupted]}
