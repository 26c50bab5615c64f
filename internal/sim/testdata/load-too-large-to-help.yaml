# The workload would make either host just as hot.
hosts: [{name: host, count: 2}]
vms: [{name: giant, host: host-1, cores: 80, busy: 75}]
want:
  moves: 0
  blocked: [{name: giant, reason: TooLargeToHelp}]
