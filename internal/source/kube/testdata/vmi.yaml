# A template for a VM of a node pool, as an API server returns it.
apiVersion: kubevirt.io/v1
kind: VirtualMachineInstance
metadata:
  name: workers-SERIAL
  namespace: clusters-OWNER
  uid: 0b9f3c1e-5d0a-4c57-9a41-SERIAL
  resourceVersion: "1SERIAL"
  creationTimestamp: "2026-01-05T09:00:00Z"
  labels: {hypershift.openshift.io/nodepool-name: workers-OWNER, kubevirt.io/nodeName: host-SERIAL, kubevirt.io/vm: workers-SERIAL}
  annotations: {kubevirt.io/latest-observed-api-version: v1, example.com/note: dropped}
  ownerReferences: [{apiVersion: kubevirt.io/v1, kind: VirtualMachine, name: workers-SERIAL, uid: vm-SERIAL, controller: true}]
  managedFields:
  - {manager: virt-controller, operation: Update, time: "2026-01-05T09:00:00Z", fieldsType: FieldsV1, fieldsV1: {MANAGED: {}}}
  - {manager: virt-handler, operation: Update, time: "2026-01-05T09:00:00Z", fieldsType: FieldsV1, fieldsV1: {MANAGED: {}}}
spec:
  evictionStrategy: External
  affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: Exists}]}]}}}
  topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {pool: workers-OWNER}}}
  tolerations: [{key: virt, operator: Exists}]
  domain:
    cpu: {cores: 4, model: host-model}
    memory: {guest: 8Gi}
    resources: {requests: {memory: 8Gi}}
    features: {acpi: {enabled: true}}
    firmware: {uuid: 5d307ca9-b3ef-428c-8861-SERIAL}
    machine: {type: q35}
    devices:
      disks: [{name: root, disk: {bus: virtio}}, {name: init, disk: {bus: virtio}}]
      interfaces: [{name: default, bridge: {}}]
  networks: [{name: default, pod: {}}]
  volumes: [{name: root, dataVolume: {name: workers-SERIAL-root}}, {name: init, cloudInitConfigDrive: {secretRef: {name: user-data}}}]
status:
  phase: Running
  nodeName: host-SERIAL
  activePods: {pod-SERIAL: host-SERIAL}
  memory: {guestAtBoot: 8Gi, guestCurrent: 8Gi, guestRequested: 8Gi}
  interfaces: [{name: default, ipAddress: 10.128.2.SERIAL, mac: "0a:58:0a:80:02:11"}]
  volumeStatus: [{name: root, target: vda, persistentVolumeClaimInfo: {accessModes: [ReadWriteMany], capacity: {storage: 32Gi}}}]
  phaseTransitionTimestamps:
  - {phase: Scheduled, phaseTransitionTimestamp: "2026-01-05T09:00:01Z"}
  - {phase: Running, phaseTransitionTimestamp: "2026-01-05T09:00:02Z"}
  conditions:
  - {type: Ready, status: "True", lastProbeTime: null, lastTransitionTime: "2026-01-05T09:00:02Z"}
  - {type: LiveMigratable, status: "True", lastProbeTime: null, lastTransitionTime: null}
  - {type: StorageLiveMigratable, status: "True", lastProbeTime: null, lastTransitionTime: null}
  changedBlockTracking: {backupStatus: {backupName: nightly}}
