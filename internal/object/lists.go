// Package object holds the API objects that a snapshot is built from. Pods, VMIs and
// HyperShift's kinds have types of their own here, with only the fields that are read.
package object

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	virtv1 "kubevirt.io/api/core/v1"
	migrationsv1 "kubevirt.io/api/migrations/v1alpha1"
)

// Lists are the API objects that a snapshot is built from, in any order.
// Building neither changes nor copies them, so they may come from a cache.
type Lists struct {
	Nodes             []*corev1.Node
	Namespaces        []*corev1.Namespace
	Pods              []*Pod
	Claims            []*corev1.PersistentVolumeClaim
	Volumes           []*corev1.PersistentVolume
	CSINodes          []*storagev1.CSINode
	Quotas            []*corev1.ResourceQuota
	Services          []*corev1.Service
	Budgets           []*policyv1.PodDisruptionBudget
	PriorityClasses   []*schedulingv1.PriorityClass
	VMIs              []*VMI
	Migrations        []*virtv1.VirtualMachineInstanceMigration
	MigrationPolicies []*migrationsv1.MigrationPolicy
	KubeVirts         []*virtv1.KubeVirt
	NodePools         []*NodePool
	HostedClusters    []*HostedCluster
	Machines          []*Machine
	Schedulers        []*OpenShiftScheduler
}
