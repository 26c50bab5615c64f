# An upgrade drained the hosts one by one, and left the last of them nearly empty.
hosts:
  - {name: host, count: 7, cores: 64, memoryGiB: 512, busy: 1.5}
metrics: {lag: 30s}
vms:
  # The workers of three hosted clusters. The oldest pool still uses anti-affinity.
  - {name: blue-workers, namespace: clusters-blue, pool: Spread, cores: 8, memoryGiB: 32, busy: 4.2, dirtyMiB: 40, hosts: {host-1: 4, host-2: 2}}
  - {name: green-workers, namespace: clusters-green, pool: Spread, cores: 8, memoryGiB: 16, busy: 3.1, dirtyMiB: 25, hosts: {host-1: 2, host-2: 3}}
  - {name: amber-workers, namespace: clusters-amber, pool: AntiAffinity, cores: 4, memoryGiB: 16, busy: 2.3, dirtyMiB: 10, hosts: {host-2: 3, host-4: 1}}

  - {name: trainer, namespace: research, host: host-3, cores: 24, memoryGiB: 96, busy: 21, notMigratable: HostDeviceNotLiveMigratable, evictionStrategy: LiveMigrateIfPossible}
  - {name: etl, namespace: research, host: host-3, cores: 16, memoryGiB: 32, busy: 13.5, dirtyMiB: 120}
  - {name: notebook, namespace: research, host: host-3, cores: 16, memoryGiB: 64, busy: 2.4}
  - {name: build, namespace: ci, host: host-3, cores: 12, memoryGiB: 24, busy: 10.2, dirtyMiB: 80}
  - {name: cache, namespace: ci, host: host-3, cores: 4, memoryGiB: 16, busy: 1.6}
  - {name: orders-db, namespace: shop, host: host-1, cores: 16, memoryGiB: 64, busy: 12.4, dirtyMiB: 200}
  - {name: search, namespace: shop, host: host-1, cores: 12, memoryGiB: 32, busy: 9.3, dirtyMiB: 60}
  - {name: billing, namespace: shop, host: host-2, cores: 16, memoryGiB: 32, busy: 11.8, dirtyMiB: 50}
  - {name: reports, namespace: shop, host: host-4, cores: 16, memoryGiB: 48, busy: 12.1}
  - {name: directory, namespace: office, host: host-5, cores: 8, memoryGiB: 16, busy: 5.2}
  - {name: files, namespace: office, host: host-5, cores: 8, memoryGiB: 32, busy: 4.4}
  - {name: wiki, namespace: office, host: host-6, cores: 4, memoryGiB: 8, busy: 2.7}
  - {name: mail, namespace: office, host: host-6, cores: 4, memoryGiB: 64, busy: 0.8}
  - {name: backups, namespace: office, host: host-7, cores: 4, memoryGiB: 48, busy: 0.3}

  # It is Pending, because no host has that much memory free.
  - {name: warehouse, namespace: research, pending: 1, cores: 24, memoryGiB: 470, usedGiB: 200, busy: 16}
pods:
  - {name: storefront, namespace: shop, cores: 1, memoryGiB: 2, busy: 0.7, maxUnavailable: 1, hosts: {host-2: 2, host-4: 1}}
  - {name: runner, namespace: ci, cores: 1, memoryGiB: 2, busy: 0.9, hosts: {host-4: 1, host-5: 1}}
  - name: node-exporter
    namespace: openshift-monitoring
    owner: DaemonSet
    cores: 0.1
    memoryGiB: 0.1
    busy: 0.05
    hosts: {host-1: 1, host-2: 1, host-3: 1, host-4: 1, host-5: 1, host-6: 1, host-7: 1}
