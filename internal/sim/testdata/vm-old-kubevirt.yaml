# By requests alone the scheduler would pick the warm host. Its soft taint steers the VM to the cool one.
hosts:
  - {name: hot, busy: 50}
  - {name: warm, busy: 48}
  - {name: cool, busy: 10}
kubeVirt: {version: v1.5.3}
vms:
  - {name: app, host: hot, busy: 15}
  - {name: idle, host: cool, memoryGiB: 64}
want:
  moves: 1
  moved: [{name: app, unpinned: true, landed: cool}]
  warnings: [v1.5.3]
