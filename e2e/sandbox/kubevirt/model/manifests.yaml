# Just enough of KubeVirt's custom resources and roles. This file is a Go template over the version.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: kubevirt-handler}
rules:
  - {apiGroups: [kubevirt.io], resources: [virtualmachineinstances], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: kubevirt-handler}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: kubevirt-handler}
subjects:
  - {kind: ServiceAccount, namespace: kubevirt, name: kubevirt-handler}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: virtualmachines.kubevirt.io}
spec:
  group: kubevirt.io
  scope: Namespaced
  names: {kind: VirtualMachine, plural: virtualmachines, shortNames: [vm, vms]}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: virtualmachineinstances.kubevirt.io}
spec:
  group: kubevirt.io
  scope: Namespaced
  names: {kind: VirtualMachineInstance, plural: virtualmachineinstances, shortNames: [vmi, vmis]}
  versions:
    # As in KubeVirt, a VMI has no status subresource.
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: NodeName, type: string, jsonPath: .status.nodeName}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: virtualmachineinstancemigrations.kubevirt.io}
spec:
  group: kubevirt.io
  scope: Namespaced
  names: {kind: VirtualMachineInstanceMigration, plural: virtualmachineinstancemigrations, shortNames: [vmim, vmims]}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: VMI, type: string, jsonPath: .spec.vmiName}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [vmiName]
              x-kubernetes-validations:
                - {rule: self == oldSelf, message: a migration's spec cannot change}
              properties:
                vmiName: {type: string, minLength: 1}
                # {{if .AtLeast "v1.6"}}
                addedNodeSelector: {type: object, additionalProperties: {type: string}}
                # {{end}}{{if .AtLeast "v1.7"}}
                priority: {type: string}
                # {{end}}
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kubevirts.kubevirt.io}
spec:
  group: kubevirt.io
  scope: Namespaced
  names: {kind: KubeVirt, plural: kubevirts, shortNames: [kv]}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: migrationpolicies.migrations.kubevirt.io}
spec:
  group: migrations.kubevirt.io
  scope: Cluster
  names: {kind: MigrationPolicy, plural: migrationpolicies}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
