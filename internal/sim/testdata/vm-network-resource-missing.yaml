# The new host is the only other one, and lacks the bridge that the VMs' pods request.
hosts:
  - {name: old, resources: {bridge.network.kubevirt.io/br1: 1k}}
  - {name: new}
vms: [{name: workers, pool: Spread, hosts: {old: 2}, resources: {bridge.network.kubevirt.io/br1: 1}}]
want:
  moves: 0
  blocked: [{name: workers, reason: InsufficientResources, detail: bridge.network.kubevirt.io/br1}]
