# A template for a replica of a Deployment, as an API server returns it.
metadata:
  name: web-OWNER-SERIAL
  generateName: web-OWNER-
  namespace: shop-OWNER
  uid: 0b9f3c1e-5d0a-4c57-9a41-SERIAL
  resourceVersion: "1SERIAL"
  creationTimestamp: "2026-01-05T09:00:00Z"
  labels: {app: web-OWNER, pod-template-hash: 6d4cf56db6, tier: front}
  annotations:
    k8s.ovn.org/pod-networks: '{"default":{"ip_addresses":["10.128.2.SERIAL/23"],"mac_address":"0a:58:0a:80:02:11"}}'
    descheduler.alpha.kubernetes.io/evict: ""
  ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web-OWNER, uid: owner-OWNER, controller: true}]
  managedFields:
  - {manager: kube-controller-manager, operation: Update, time: "2026-01-05T09:00:00Z", fieldsType: FieldsV1, fieldsV1: {MANAGED: {}}}
  - {manager: kubelet, operation: Update, time: "2026-01-05T09:00:00Z", fieldsType: FieldsV1, fieldsV1: {MANAGED: {}}}
spec:
  nodeName: host-SERIAL
  nodeSelector: {kubernetes.io/os: linux}
  priority: 0
  schedulerName: default-scheduler
  serviceAccountName: default
  securityContext: {fsGroup: 1000}
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: web-OWNER}}}]
  topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {app: web-OWNER}}}]
  tolerations:
  - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 300}
  initContainers: [{name: proxy, image: example.com/proxy:1, restartPolicy: Always, args: [--listen, ":15001"], resources: {requests: {cpu: 10m}}}]
  containers:
  - name: web
    image: example.com/web:OWNER
    command: [/bin/web, --port=8080]
    env: [{name: A, value: first}, {name: B, value: second}, {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
    ports: [{containerPort: 8080, hostPort: 80, protocol: TCP}]
    resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
    readinessProbe: {httpGet: {path: /ready, port: 8080}}
    securityContext: {capabilities: {drop: [ALL]}}
    volumeMounts: [{name: kube-api-access-SERIAL, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}]
  volumes:
  - {name: scratch, emptyDir: {}}
  - {name: data, persistentVolumeClaim: {claimName: data-OWNER}}
  - {name: store, csi: {driver: store, volumeAttributes: {class: keys}}}
  - {name: config, configMap: {name: web}}
  - {name: tls, secret: {secretName: web}}
  - {name: self, downwardAPI: {}}
  - {name: kube-api-access-SERIAL, projected: {sources: [{serviceAccountToken: {path: token}}, {configMap: {name: kube-root-ca.crt}}]}}
status:
  phase: Running
  qosClass: Burstable
  podIP: 10.128.2.SERIAL
  podIPs: [{ip: 10.128.2.SERIAL}]
  startTime: "2026-01-05T09:00:00Z"
  conditions:
  - {type: PodReadyToStartContainers, status: "True", lastTransitionTime: "2026-01-05T09:00:01Z"}
  - {type: Initialized, status: "True", lastTransitionTime: "2026-01-05T09:00:01Z"}
  - {type: Ready, status: "True", lastTransitionTime: "2026-01-05T09:00:02Z"}
  - {type: ContainersReady, status: "True", lastTransitionTime: "2026-01-05T09:00:02Z"}
  - {type: PodScheduled, status: "True", lastTransitionTime: "2026-01-05T09:00:00Z"}
  initContainerStatuses: [{name: proxy, ready: true, restartCount: 1, lastState: {terminated: {exitCode: 1, message: a log}}}]
  containerStatuses:
  - name: web
    ready: true
    started: true
    image: example.com/web:OWNER
    containerID: cri-o://9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15bSERIAL
    state: {running: {startedAt: "2026-01-05T09:00:01Z"}}
    allocatedResources: {cpu: 100m, memory: 256Mi}
    resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 1Gi}}
