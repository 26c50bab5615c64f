// Package saved is the file that the snapshot command writes: all that one plan was made from, and
// no more. Every field is copied by name, so one that the API gains later stays out until it is listed here.
package saved

import (
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"
	migrationsv1 "kubevirt.io/api/migrations/v1alpha1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/reading"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

// Kind marks the file among other documents.
const Kind = "ClusterSnapshot"

// A new optional field needs no new version.
const apiVersion = "virt-rebalancer.io/v1alpha1"

// File is one moment of a cluster.
type File struct {
	metav1.TypeMeta `json:",inline"`
	Taken           time.Time `json:"taken"`
	Anonymized      bool      `json:"anonymized,omitempty"`
	// Namespace is the one that virt-rebalancer ran in.
	Namespace string `json:"stateNamespace"`
	// TaintsTaken says who else managed the soft taints.
	TaintsTaken string `json:"taintsTaken,omitempty"`
	// Warnings arose while reading. Those about the policy are not among them.
	Warnings []string `json:"warnings,omitempty"`
	// LoadFault says why the load source gave no readings.
	LoadFault       string           `json:"loadFault,omitempty"`
	KubeDescheduler *KubeDescheduler `json:"kubeDescheduler,omitempty"`
	RebalancePolicy RebalancePolicy  `json:"rebalancePolicy,omitempty"`
	History         []move.Record    `json:"past,omitempty"`
	Readings        readings         `json:"readings,omitzero"`
	Objects         objects          `json:"objects"`
}

type readings struct {
	Short *metrics.Load `json:"short,omitempty"`
	Long  *metrics.Load `json:"long,omitempty"`
	Past  *metrics.Past `json:"past,omitempty"`
}

type objects struct {
	Nodes             []*corev1.Node                            `json:"nodes"`
	Namespaces        []*corev1.Namespace                       `json:"namespaces,omitempty"`
	Pods              []*corev1.Pod                             `json:"pods,omitempty"`
	Claims            []*corev1.PersistentVolumeClaim           `json:"persistentVolumeClaims,omitempty"`
	Volumes           []*corev1.PersistentVolume                `json:"persistentVolumes,omitempty"`
	CSINodes          []*storagev1.CSINode                      `json:"csiNodes,omitempty"`
	Quotas            []*corev1.ResourceQuota                   `json:"resourceQuotas,omitempty"`
	Services          []*corev1.Service                         `json:"services,omitempty"`
	Budgets           []*policyv1.PodDisruptionBudget           `json:"podDisruptionBudgets,omitempty"`
	PriorityClasses   []*schedulingv1.PriorityClass             `json:"priorityClasses,omitempty"`
	VMIs              []*object.VMI                             `json:"virtualMachineInstances,omitempty"`
	Migrations        []*virtv1.VirtualMachineInstanceMigration `json:"migrations,omitempty"`
	MigrationPolicies []*migrationsv1.MigrationPolicy           `json:"migrationPolicies,omitempty"`
	KubeVirts         []*virtv1.KubeVirt                        `json:"kubeVirts,omitempty"`
	NodePools         []*object.NodePool                        `json:"nodePools,omitempty"`
	HostedClusters    []*object.HostedCluster                   `json:"hostedClusters,omitempty"`
	Machines          []*object.Machine                         `json:"machines,omitempty"`
	Schedulers        []*object.OpenShiftScheduler              `json:"schedulers,omitempty"`
}

// New keeps what the planner reads of the input, which it does not change.
func New(in usage.Input) *File { return fileCopier{copier{verbatim{}}}.input(in) }

// Input returns what the plan was made from.
func (f *File) Input() usage.Input {
	o := f.Objects
	return usage.Input{Readings: usage.Readings{Short: f.Readings.Short, Long: f.Readings.Long, Past: f.Readings.Past, Fault: f.LoadFault}, Input: cluster.Input{
		Now: f.Taken, History: slices.Clone(f.History),
		Namespace: f.Namespace, TaintsTaken: f.TaintsTaken, Warnings: slices.Clone(f.Warnings),
		Objects: object.Lists{
			Nodes: o.Nodes, Namespaces: o.Namespaces, Pods: each(o.Pods, object.NewPod), Claims: o.Claims, Volumes: o.Volumes,
			Quotas: o.Quotas, Services: o.Services, Budgets: o.Budgets, PriorityClasses: o.PriorityClasses,
			VMIs: o.VMIs, CSINodes: o.CSINodes, Schedulers: o.Schedulers,
			Migrations: o.Migrations, MigrationPolicies: o.MigrationPolicies, KubeVirts: o.KubeVirts,
			NodePools: o.NodePools, HostedClusters: o.HostedClusters, Machines: o.Machines,
		},
	}}
}

// Read decodes a document whose kind is Kind.
func Read(d manifest.Document) (*File, error) {
	if d.APIVersion != apiVersion {
		return nil, fmt.Errorf("%s: the snapshot's apiVersion is %q, and this release reads %s; use the virt-rebalancer that wrote it",
			d.File, d.APIVersion, apiVersion)
	}
	var f File
	if err := d.Decode(&f); err != nil {
		return nil, err
	}
	if err := f.check(); err != nil {
		return nil, fmt.Errorf("%s: %w; take the snapshot again", d.File, err)
	}
	return &f, nil
}

func (f *File) check() error {
	o := f.Objects
	switch {
	case f.Taken.IsZero():
		return errors.New("taken is missing")
	case len(o.Nodes) == 0:
		return errors.New("objects.nodes is empty")
	case f.Readings.Short == nil && f.Readings.Long != nil:
		return errors.New("readings.short is missing")
	}
	return errors.Join(
		named(o.Nodes), named(o.Namespaces), named(o.Pods), named(o.Claims), named(o.Volumes), named(o.Quotas), named(o.Services),
		named(o.Budgets), named(o.PriorityClasses), named(o.VMIs), named(o.Migrations), named(o.MigrationPolicies), named(o.KubeVirts),
		named(o.NodePools), named(o.HostedClusters), named(o.Machines), named(o.CSINodes), named(o.Schedulers),
		checkLoad(f.Readings.Short), checkLoad(f.Readings.Long), checkPast(f.Readings.Past),
	)
}

// named checks that each object has a name of its own.
func named[T any, P interface {
	*T
	metav1.Object
}](list []P) error {
	seen := make(map[string]bool, len(list))
	for _, obj := range list {
		if obj == nil || obj.GetName() == "" {
			return errors.New("an object has no metadata.name")
		}
		key := obj.GetNamespace() + "/" + obj.GetName()
		if seen[key] {
			return fmt.Errorf("%s is listed twice", obj.GetName())
		}
		seen[key] = true
	}
	return nil
}

func checkLoad(load *metrics.Load) error {
	if load == nil {
		return nil
	}
	for _, w := range load.Workloads {
		if w.Pattern != nil && len(w.Pattern) != metrics.PatternParts {
			return fmt.Errorf("the pattern of %s/%s has %d parts, not %d", w.Namespace, w.Name, len(w.Pattern), metrics.PatternParts)
		}
	}
	return nil
}

func checkPast(past *metrics.Past) error {
	if past == nil {
		return nil
	}
	for _, vm := range past.VMs {
		if len(vm.Cores) > reading.PastSteps {
			return fmt.Errorf("the past of %s/%s has %d steps, and the most is %d", vm.Namespace, vm.Name, len(vm.Cores), reading.PastSteps)
		}
	}
	return nil
}
