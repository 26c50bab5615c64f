package model

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"
	migrationsv1 "kubevirt.io/api/migrations/v1alpha1"
	migrationsclient "kubevirt.io/client-go/kubevirt/typed/migrations/v1alpha1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

// limits returns the cluster's migration settings, with KubeVirt's defaults.
func (m *Model) limits() *virtv1.MigrationConfiguration {
	c := cmp.Or(m.configuration().MigrationConfiguration.DeepCopy(), &virtv1.MigrationConfiguration{})
	c.ParallelMigrationsPerCluster = cmp.Or(c.ParallelMigrationsPerCluster, new(uint32(5)))
	c.ParallelOutboundMigrationsPerNode = cmp.Or(c.ParallelOutboundMigrationsPerNode, new(uint32(2)))
	c.CompletionTimeoutPerGiB, c.ProgressTimeout = cmp.Or(c.CompletionTimeoutPerGiB, new(int64(150))), cmp.Or(c.ProgressTimeout, new(int64(150)))
	c.BandwidthPerMigration = cmp.Or(c.BandwidthPerMigration, &resource.Quantity{})
	c.AllowAutoConverge, c.AllowPostCopy = cmp.Or(c.AllowAutoConverge, new(false)), cmp.Or(c.AllowPostCopy, new(false))
	c.NodeDrainTaintKey = cmp.Or(c.NodeDrainTaintKey, new("kubevirt.io/drain"))
	return c
}

// freeSlots returns how many more migrations may leave a node. One whose VMI has vanished counts
// for the cluster only.
func (m *Model) freeSlots(node string) int {
	limits := m.limits()
	inCluster, onNode := int(*limits.ParallelMigrationsPerCluster), int(*limits.ParallelOutboundMigrationsPerNode)
	for _, j := range m.history {
		if j.targetPod == "" || j.object.IsFinal() {
			continue
		}
		inCluster--
		if vmi := m.VMIs.Get(j.vm); vmi != nil && (vmi.Status.NodeName == node || vmi.Status.MigrationState != nil && vmi.Status.MigrationState.SourceNode == node) {
			onNode--
		}
	}
	return min(inCluster, onNode)
}

// applyPolicy notes the settings under which a migration runs.
func (m *Model) applyPolicy(ctx context.Context, state *virtv1.VirtualMachineInstanceMigrationState, vmi *virtv1.VirtualMachineInstance) error {
	c := m.limits()
	state.MigrationConfiguration = c
	policy, err := m.matchPolicy(ctx, vmi)
	if policy == nil {
		return err
	}
	spec := policy.Spec
	c.BandwidthPerMigration, c.CompletionTimeoutPerGiB = cmp.Or(spec.BandwidthPerMigration, c.BandwidthPerMigration), cmp.Or(spec.CompletionTimeoutPerGiB, c.CompletionTimeoutPerGiB)
	c.AllowAutoConverge, c.AllowPostCopy = cmp.Or(spec.AllowAutoConverge, c.AllowAutoConverge), cmp.Or(spec.AllowPostCopy, c.AllowPostCopy)
	// Before v1.9, a policy that sets nothing wins without being named.
	if m.version.AtLeast(kubevirt.V19) || spec != (migrationsv1.MigrationPolicySpec{Selectors: spec.Selectors}) {
		state.MigrationPolicyName = &policy.Name
	}
	return nil
}

// matchPolicy returns the policy with the most labels, all of which match, or nil.
func (m *Model) matchPolicy(ctx context.Context, vmi *virtv1.VirtualMachineInstance) (*migrationsv1.MigrationPolicy, error) {
	client, err := migrationsclient.NewForConfig(m.Config)
	if err != nil {
		return nil, err
	}
	policies, err := client.MigrationPolicies().List(ctx, metav1.ListOptions{})
	if err != nil || len(policies.Items) == 0 {
		return nil, err
	}
	namespace, err := m.Kube.CoreV1().Namespaces().Get(ctx, vmi.Namespace, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	matches := func(want migrationsv1.LabelSelector, have labels.Set) bool {
		return labels.ValidatedSetSelector(want).Matches(have)
	}
	matching := slices.DeleteFunc(policies.Items, func(p migrationsv1.MigrationPolicy) bool {
		s := p.Spec.Selectors
		return s == nil || !matches(s.VirtualMachineInstanceSelector, vmi.Labels) || !matches(s.NamespaceSelector, namespace.Labels)
	})
	if len(matching) == 0 {
		return nil, nil
	}
	return new(slices.MinFunc(matching, func(a, b migrationsv1.MigrationPolicy) int {
		x, y := a.Spec.Selectors, b.Spec.Selectors
		byVMI := len(y.VirtualMachineInstanceSelector) - len(x.VirtualMachineInstanceSelector)
		return cmp.Or(byVMI+len(y.NamespaceSelector)-len(x.NamespaceSelector), byVMI, strings.Compare(a.Name, b.Name))
	})), nil
}
