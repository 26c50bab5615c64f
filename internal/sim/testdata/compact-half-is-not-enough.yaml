# The small VM would fit on the other host and the large one would not, so neither moves.
config: {profiles: [CompactAndScale]}
hosts: [{name: quiet}, {name: full, memoryGiB: 64}]
vms:
  - {name: small, host: quiet, memoryGiB: 4}
  - {name: large, host: quiet, memoryGiB: 32}
  - {name: resident, host: full, memoryGiB: 40}
want:
  moves: 0
  untainted: true
  blocked: [{name: large, node: quiet, goal: Compact, reason: InsufficientResources}]
