# Generated from deploy/chart by "make manifests". Do not edit.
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
  - apiGroups: [virt-rebalancer.io]
    resources: [rebalancepolicies/status]
    resourceNames: [cluster]
    verbs: [update]
  # To update or patch a plan is to approve it, so the controller may do neither.
  - apiGroups: [virt-rebalancer.io]
    resources: [rebalanceplans]
    verbs: [list, create, delete]
  - apiGroups: [virt-rebalancer.io]
    resources: [rebalanceplans/status]
    verbs: [update]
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
