# A preference for a forbidden host is no problem.
policies:
  - apiVersion: virt-rebalancer.io/v1alpha1
    kind: RebalancePolicy
    goals: {nodeAffinity: [{required: true, preferred: true}]}
    workloadRules:
      - {name: licence, workloadSelector: tier=db, nodeSelector: licence=db}
hosts: [{name: plain, zone: a}, {name: licensed, zone: b, labels: {licence: db}}]
vms:
  - name: db
    host: licensed
    labels: {tier: db}
    affinity:
      nodeAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: 50, preference: {matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a]}]}}
want: {moves: 0, unblocked: true}
