# Generated from deploy/chart by "make manifests". Do not edit.
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: virt-rebalancer
  namespace: "virt-rebalancer"
  labels:
    app.kubernetes.io/name: virt-rebalancer
spec:
  schedule: "*/10 * * * *"
  suspend: false
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      # The next run is the retry.
      backoffLimit: 0
      template:
        metadata:
          labels:
            app.kubernetes.io/name: virt-rebalancer
            app.kubernetes.io/component: cycle
        spec:
          serviceAccountName: virt-rebalancer
          restartPolicy: Never
          securityContext:
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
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
                - rebalance
                - --keep-taints
