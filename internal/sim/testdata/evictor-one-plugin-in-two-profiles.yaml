# Each profile moves what its own evictor allows in its own namespace.
policies:
  - apiVersion: descheduler/v1alpha2
    kind: DeschedulerPolicy
    profiles:
      - name: careful
        pluginConfig:
          - {name: RemovePodsViolatingNodeTaints, args: {namespaces: {include: [shop]}}}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
      - name: bold
        pluginConfig:
          - {name: DefaultEvictor, args: {evictLocalStoragePods: true}}
          - {name: RemovePodsViolatingNodeTaints, args: {namespaces: {include: [lab]}}}
        plugins: {deschedule: {enabled: [RemovePodsViolatingNodeTaints]}}
hosts: [{name: old, taints: [{key: retired, effect: NoSchedule}]}, {name: new}]
pods:
  - {name: shop-web, namespace: shop, host: old}
  - {name: shop-cache, namespace: shop, host: old, localStorage: true}
  - {name: lab-cache, namespace: lab, host: old, localStorage: true}
want: {moves: 2, moved: [{name: shop-web}, {name: lab-cache}]}
