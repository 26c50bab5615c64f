hosts: [{name: hot, busy: 45}, {name: cool, busy: 20}]
kubeVirt: {absent: true}
pods: [{name: worker, host: hot, busy: 15}]
want: {moves: 1, moved: [{action: Evict, goal: Load, landed: cool}]}
