package cluster

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	virtv1 "kubevirt.io/api/core/v1"
	migrationsv1 "kubevirt.io/api/migrations/v1alpha1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

// Objects are the API objects that a snapshot is built from, in any order.
// Building neither changes nor copies them, so they may come from a cache.
type Objects struct {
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
	NodePools         []*NodePoolObject
	HostedClusters    []*HostedClusterObject
	Machines          []*Machine
	Schedulers        []*OpenShiftScheduler
}

// Readings are the measured load over the policy's two windows. Both are nil
// without a load source; with only Short, it serves as both.
type Readings struct {
	Short, Long *metrics.Load
}

// Input is all that is known at one moment.
type Input struct {
	Now      time.Time
	Objects  Objects
	Readings Readings
	// Schedulers are the profiles that the policy describes.
	Schedulers []policy.SchedulerProfile
	// Past holds our own recent moves, those under way included, oldest first.
	Past []move.Record
	// Namespace is the one that we run in. Its pods are never evicted.
	Namespace string
	// TaintsTaken says who else is setting or stripping the soft taints, if anyone is.
	TaintsTaken string
	// TaintsPassing is set if the soft taints on the nodes come off when this run ends.
	TaintsPassing bool
	// Memo, if it is set, speeds up the building of one snapshot after another.
	Memo *Memo
	// Layout, if it is set, was made from this input, of which only Readings, Warnings and the receipts in Past may differ.
	Layout *Layout
	// Warnings arose while reading, and are passed on to the plan.
	Warnings []string
}

// Alone returns the input without what it shares with other builds, so that it may be changed, kept, or built beside them.
func (in Input) Alone() Input {
	in.Memo, in.Layout = nil, nil
	return in
}
