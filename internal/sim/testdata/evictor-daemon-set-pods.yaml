# A DaemonSet's pod is renewed where it is. The taint cannot move it.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: main
        pluginConfig:
          - {name: DefaultEvictor, args: {evictDaemonSetPods: true}}
          - {name: RemovePodsHavingTooManyRestarts, args: {podRestartThreshold: 10}}
        plugins: {deschedule: {enabled: [RemovePodsHavingTooManyRestarts]}}
      - name: taints
        pluginConfig:
          - {name: DefaultEvictor, args: {evictDaemonSetPods: true}}
          - {name: RemovePodsViolatingNodeTaints, args: {includePreferNoSchedule: true}}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
hosts: [{name: old, taints: [{key: ageing, effect: PreferNoSchedule}]}, {name: new}]
pods:
  - {name: ailing, host: old, owner: DaemonSet, status: {restarts: 10}}
  - {name: healthy, host: old, owner: DaemonSet}
want: {moves: 1, moved: [{name: ailing, goal: Lifecycle, to: old, landed: old, result: Succeeded}]}
