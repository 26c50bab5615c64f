# What the first released chart installs with its default values. Do not edit.
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: virt-rebalancer
  namespace: "virt-rebalancer"
  labels:
    app.kubernetes.io/name: virt-rebalancer
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: virt-rebalancer-controller
  labels:
    app.kubernetes.io/name: virt-rebalancer
rules:
  - apiGroups: [operator.openshift.io]
    resources: [kubedeschedulers/status]
    resourceNames: [cluster]
    verbs: [update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: virt-rebalancer
  labels:
    app.kubernetes.io/name: virt-rebalancer
rules:
  # What placement depends on.
  - apiGroups: [""]
    resources: [namespaces, nodes, pods]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes, resourcequotas, services]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    verbs: [list, watch]
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstances]
    verbs: [get, list, watch]
  - apiGroups: [kubevirt.io]
    resources: [kubevirts]
    verbs: [list, watch]
  - apiGroups: [migrations.kubevirt.io]
    resources: [migrationpolicies]
    verbs: [list, watch]
  # Optional: which VMs HyperShift is about to delete, and how far its pools may grow.
  - apiGroups: [hypershift.openshift.io]
    resources: [hostedclusters, nodepools]
    verbs: [list, watch]
  - apiGroups: [cluster.x-k8s.io]
    resources: [machines]
    verbs: [list, watch]
  # Load, where the policy reads it from metrics-server.
  - apiGroups: [metrics.k8s.io]
    resources: [nodes, pods]
    verbs: [list]
  # Moves, soft taints, and the Events that explain them.
  - apiGroups: [kubevirt.io]
    resources: [virtualmachineinstancemigrations]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
  # The policy, OpenShift's descheduler and its Prometheus. Their namespaces may not
  # exist yet, so a Role there cannot grant these.
  - apiGroups: [operator.openshift.io]
    resources: [kubedeschedulers]
    resourceNames: [cluster]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [descheduler, softtainer]
    verbs: [get]
  - apiGroups: [route.openshift.io]
    resources: [routes]
    resourceNames: [prometheus-k8s]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: virt-rebalancer-controller
  labels:
    app.kubernetes.io/name: virt-rebalancer
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: virt-rebalancer-controller
subjects:
  - kind: ServiceAccount
    name: virt-rebalancer
    namespace: "virt-rebalancer"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: virt-rebalancer
  labels:
    app.kubernetes.io/name: virt-rebalancer
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: virt-rebalancer
subjects:
  - kind: ServiceAccount
    name: virt-rebalancer
    namespace: "virt-rebalancer"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: virt-rebalancer-controller
  namespace: "virt-rebalancer"
  labels:
    app.kubernetes.io/name: virt-rebalancer
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [virt-rebalancer]
    verbs: [update, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: virt-rebalancer
  namespace: "virt-rebalancer"
  labels:
    app.kubernetes.io/name: virt-rebalancer
rules:
  # A right to create cannot be limited by name.
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [create]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [virt-rebalancer-history]
    verbs: [get, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [virt-rebalancer]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: virt-rebalancer-controller
  namespace: "virt-rebalancer"
  labels:
    app.kubernetes.io/name: virt-rebalancer
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: virt-rebalancer-controller
subjects:
  - kind: ServiceAccount
    name: virt-rebalancer
    namespace: "virt-rebalancer"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: virt-rebalancer
  namespace: "virt-rebalancer"
  labels:
    app.kubernetes.io/name: virt-rebalancer
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: virt-rebalancer
subjects:
  - kind: ServiceAccount
    name: virt-rebalancer
    namespace: "virt-rebalancer"
---
apiVersion: v1
kind: Service
metadata:
  name: virt-rebalancer
  namespace: "virt-rebalancer"
  labels:
    app.kubernetes.io/name: virt-rebalancer
spec:
  clusterIP: None
  selector:
    app.kubernetes.io/name: virt-rebalancer
    app.kubernetes.io/component: controller
  ports:
    - name: metrics
      port: 8080
      targetPort: metrics
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: virt-rebalancer
  namespace: "virt-rebalancer"
  labels:
    app.kubernetes.io/name: virt-rebalancer
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: virt-rebalancer
      app.kubernetes.io/component: controller
  template:
    metadata:
      labels:
        app.kubernetes.io/name: virt-rebalancer
        app.kubernetes.io/component: controller
    spec:
      serviceAccountName: virt-rebalancer
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: virt-rebalancer
                    app.kubernetes.io/component: controller
      containers:
        - name: virt-rebalancer
          image: "virt-rebalancer:0.1.0"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            requests:
              cpu: 100m
              memory: 256Mi
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          args:
            - run
          ports:
            - name: metrics
              containerPort: 8080
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 20
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 5
