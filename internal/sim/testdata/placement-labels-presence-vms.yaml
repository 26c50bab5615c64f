# Retiring hosts take nothing, and are no domains to fill.
policies:
  - kind: Policy
    apiVersion: v1
    predicates:
      - {name: NotRetiring, argument: {labelsPresence: {labels: [retiring], presence: false}}}
hosts:
  - {name: old, count: 2, labels: {retiring: "true"}}
  - {name: staying, count: 2}
vms: [{name: workers, pool: Spread, hosts: {staying-1: 4}}]
want: {moves: 2, moved: [{to: staying-2}, {to: staying-2}], spread: {workers: [2, 2]}}
