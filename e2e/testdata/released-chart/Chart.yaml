apiVersion: v2
name: virt-rebalancer
description: Balances KubeVirt VMs and pods across hosts, by live migration and by measured load
type: application
version: 0.1.0
appVersion: 0.1.0
