# The list of constraints replaces the default.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: RemovePodsViolatingTopologySpreadConstraint, args: {constraints: [ScheduleAnyway]}}
        plugins: {balance: {enabled: [RemovePodsViolatingTopologySpreadConstraint]}}
hosts: [{name: a, zone: a}, {name: b, zone: b}]
vms:
  - {name: hard-vm, hosts: {a: 4}, spread: &hard [{topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}]}
  - {name: soft-vm, hosts: {a: 4}, spread: &soft [{topologyKey: topology.kubernetes.io/zone, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}]}
pods:
  - {name: hard-pod, hosts: {a: 4}, spread: *hard}
  - {name: soft-pod, hosts: {a: 4}, spread: *soft}
want:
  moves: 4
  never: [{goal: Rules}]
  spread: {hard-vm: [4], hard-pod: [4], soft-vm: [2, 2], soft-pod: [2, 2]}
