# Every value that trimming must drop says BULK.
apiVersion: v1
items:
- apiVersion: hypershift.openshift.io/v1beta1
  kind: HostedCluster
  metadata: {name: blue, namespace: clusters}
  spec: {autoscaling: {maxNodesTotal: 12}, pullSecret: {name: BULK}}
- apiVersion: hypershift.openshift.io/v1beta1
  kind: NodePool
  metadata: {name: workers, namespace: clusters}
  spec:
    clusterName: blue
    autoScaling: {min: 2, max: 6}
    management: {upgradeType: Replace}
    platform: {type: KubeVirt}
  status:
    replicas: 3
    conditions: [{type: UpdatingVersion, status: "True", lastTransitionTime: "2026-01-05T09:00:00Z", message: BULK}]
- apiVersion: cluster.x-k8s.io/v1beta2
  kind: Machine
  metadata:
    name: workers-abcde
    namespace: clusters-blue
    annotations: {hypershift.openshift.io/nodePool: clusters/workers, cluster.x-k8s.io/delete-machine: "yes"}
  spec: {infrastructureRef: {kind: KubevirtMachine, name: workers-fghij}, bootstrap: {dataSecretName: BULK}}
- apiVersion: karpenter.sh/v1
  kind: NodePool
  metadata: {name: BULK}
- apiVersion: v1
  kind: Node
  metadata:
    name: host-1
    labels: {kubernetes.io/hostname: host-1}
    managedFields: [{manager: BULK}]
  status:
    allocatable: {cpu: "16", memory: 64Gi}
    addresses: [{type: InternalIP, address: 127.0.0.11}]
    volumesInUse: [BULK]
- apiVersion: storage.k8s.io/v1
  kind: CSINode
  metadata: {name: host-1}
  spec: {drivers: [{name: disks.example.com, nodeID: BULK, topologyKeys: [BULK], allocatable: {count: 16}}]}
- apiVersion: config.openshift.io/v1
  kind: Scheduler
  metadata: {name: cluster}
  spec: {defaultNodeSelector: tier=app, policy: {name: BULK}}
- apiVersion: v1
  kind: Namespace
  metadata: {name: blue}
- apiVersion: v1
  kind: Pod
  metadata:
    name: virt-launcher-db
    namespace: blue
    labels: {kubevirt.io: virt-launcher}
    annotations:
      kubevirt.io/domain: db
      descheduler.alpha.kubernetes.io/prefer-no-eviction: ""
      virt-rebalancer.io/hold: ""
      kubernetes.io/config.mirror: a
      kubectl.kubernetes.io/last-applied-configuration: BULK
      notkubevirt.io/domain: BULK
    ownerReferences: [{apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, name: db, uid: u1, controller: true}]
  spec:
    nodeName: host-1
    initContainers: [{name: console, restartPolicy: Always, args: [BULK]}]
    containers:
    - name: compute
      image: launcher
      command: [BULK]
      env: [{name: PASSWORD, value: BULK}]
      readinessProbe: {exec: {command: [BULK]}}
      ports: [{containerPort: 80, hostPort: 8080}]
      resources: {requests: {cpu: 200m}}
    volumes:
    - {name: disk, persistentVolumeClaim: {claimName: db}}
    - {name: scratch, emptyDir: {}}
    - {name: BULK, projected: {sources: [{secret: {name: BULK}}]}}
  status:
    phase: Running
    conditions: [{type: Ready, status: "True"}]
    containerStatuses:
    - {name: compute, restartCount: 3, imageID: BULK, state: {terminated: {reason: OOMKilled, exitCode: 137, message: BULK}}, lastState: {terminated: {reason: BULK}}}
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: db, namespace: blue}
  spec: {volumeName: pv-1}
- apiVersion: v1
  kind: PersistentVolume
  metadata: {name: pv-1}
  spec:
    csi: {driver: rbd, volumeHandle: h, volumeAttributes: {pool: BULK}}
    nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: Exists}]}]}}
- apiVersion: v1
  kind: ResourceQuota
  metadata: {name: quota, namespace: blue}
- apiVersion: v1
  kind: Service
  metadata: {name: db, namespace: blue}
  spec: {selector: {app: db}, ports: [{name: BULK, port: 80}]}
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: db, namespace: blue}
- apiVersion: kubevirt.io/v1
  kind: VirtualMachineInstance
  metadata:
    name: db
    namespace: blue
    annotations: {kubevirt.io/ignitiondata: BULK}
  spec:
    domain: {devices: {}, memory: {guest: 8Gi}}
    volumes: [{name: init, cloudInitNoCloud: {userData: BULK}}]
  status:
    nodeName: host-1
    changedBlockTracking: {backupStatus: {backupName: nightly}}
- apiVersion: kubevirt.io/v1
  kind: VirtualMachineInstance
  metadata: {name: web, namespace: blue}
  status:
    changedBlockTracking: {backupStatus: {backupName: nightly, completed: true}}
- apiVersion: kubevirt.io/v1
  kind: VirtualMachineInstanceMigration
  metadata: {name: db-1, namespace: blue}
  spec: {vmiName: db}
  status: {phase: Succeeded}
- apiVersion: migrations.kubevirt.io/v1alpha1
  kind: MigrationPolicy
  metadata: {name: fast}
- apiVersion: kubevirt.io/v1
  kind: KubeVirt
  metadata: {name: kubevirt, namespace: kubevirt}
  status: {observedKubeVirtVersion: v1.6.0, observedDeploymentConfig: BULK}
- apiVersion: scheduling.k8s.io/v1
  kind: PriorityClass
  metadata: {name: high}
  value: 1000
- apiVersion: longhorn.io/v1beta2
  kind: Node
  metadata: {name: BULK}
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: BULK}
kind: List
