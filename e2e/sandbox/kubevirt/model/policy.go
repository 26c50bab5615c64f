package model

import (
	"cmp"
	"context"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"
	migrationsv1 "kubevirt.io/api/migrations/v1alpha1"
	migrationsclient "kubevirt.io/client-go/kubevirt/typed/migrations/v1alpha1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

// applyPolicy notes the settings under which a migration runs.
func (c *migrationController) applyPolicy(ctx context.Context, state *virtv1.VirtualMachineInstanceMigrationState, vmi *virtv1.VirtualMachineInstance) error {
	limits := c.config.migrations()
	state.MigrationConfiguration = limits
	policy, err := c.matchPolicy(ctx, vmi)
	if policy == nil {
		return err
	}
	spec := policy.Spec
	limits.BandwidthPerMigration = cmp.Or(spec.BandwidthPerMigration, limits.BandwidthPerMigration)
	limits.CompletionTimeoutPerGiB = cmp.Or(spec.CompletionTimeoutPerGiB, limits.CompletionTimeoutPerGiB)
	limits.AllowAutoConverge, limits.AllowPostCopy = cmp.Or(spec.AllowAutoConverge, limits.AllowAutoConverge), cmp.Or(spec.AllowPostCopy, limits.AllowPostCopy)
	// Before v1.9, a policy that sets nothing wins without being named.
	if c.config.version.AtLeast(kubevirt.V19) || spec != (migrationsv1.MigrationPolicySpec{Selectors: spec.Selectors}) {
		state.MigrationPolicyName = &policy.Name
	}
	return nil
}

// matchPolicy returns the policy with the most labels, all of which match, or nil.
func (c *migrationController) matchPolicy(ctx context.Context, vmi *virtv1.VirtualMachineInstance) (*migrationsv1.MigrationPolicy, error) {
	migrations, err := migrationsclient.NewForConfig(c.api.Config)
	if err != nil {
		return nil, err
	}
	policies, err := migrations.MigrationPolicies().List(ctx, metav1.ListOptions{})
	if err != nil || len(policies.Items) == 0 {
		return nil, err
	}
	namespace, err := c.api.Kube.CoreV1().Namespaces().Get(ctx, vmi.Namespace, metav1.GetOptions{})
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
