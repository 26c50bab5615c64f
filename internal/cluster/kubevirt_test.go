package cluster_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"
	virtv1 "kubevirt.io/api/core/v1"
	migrationsv1 "kubevirt.io/api/migrations/v1alpha1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

func migrating(config virtv1.MigrationConfiguration) fixture.Part {
	return fixture.KubeVirt("v1.6.0", virtv1.KubeVirtConfiguration{MigrationConfiguration: &config})
}

func TestLimits(t *testing.T) {
	limits := func(s *usage.Cluster) [2]int { return [2]int{s.KubeVirt.PerCluster, s.KubeVirt.PerNode} }
	check(t, "default limits", [2]int{5, 2}, limits(build(db())))
	check(t, "live limits", [2]int{9, 1}, limits(build(migrating(virtv1.MigrationConfiguration{
		ParallelMigrationsPerCluster: new(uint32(9)), ParallelOutboundMigrationsPerNode: new(uint32(1)),
	}))))
}

func TestLowestPriorityIsAVMs(t *testing.T) {
	ranked := func(name string, priority int32) fixture.Part {
		return fixture.VM(name).On("a").WithLauncher(func(p *fixture.PodBuilder) { p.Priority(priority) })
	}
	check(t, "priority", 7, build(ranked("x", 7), ranked("y", 9), fixture.Pod("web").On("a")).KubeVirt.LowestPriority)
}

func TestPinning(t *testing.T) {
	ours := fixture.History(move.Record{Action: move.Migrate, Name: "db", Migration: "m", Result: move.Succeeded})
	done := func() *fixture.MigrationBuilder { return fixture.Migration("m", "db").Phase(virtv1.MigrationSucceeded) }
	for name, tc := range map[string]struct {
		version string
		parts   fixture.Parts
		pins    bool
	}{
		"v1.5":                        {"v1.5.3", nil, false},
		"v1.6":                        {"v1.6.0", nil, true},
		"v1.10":                       {"v1.10.0-rc.1", nil, true},
		"a digest":                    {"sha256:0a1b", nil, true},
		"our selector was kept":       {"sha256:0a1b", fixture.Parts{ours, done().To("a")}, true},
		"our selector was pruned":     {"sha256:0a1b", fixture.Parts{ours, done()}, false},
		"someone else's had none set": {"sha256:0a1b", fixture.Parts{done()}, true},
	} {
		t.Run(name, func(t *testing.T) {
			s := build(fixture.KubeVirt(tc.version, virtv1.KubeVirtConfiguration{}), db(), tc.parts)
			check(t, "pins", tc.pins, s.KubeVirt.Pins)
			check(t, "the VM's needs are pinned", tc.pins, s.Workloads[0].Requirements.Pinned)
			check(t, "warned", !tc.pins, len(s.Warnings) > 0)
		})
	}
}

func TestWhichMigrationPolicyApplies(t *testing.T) {
	type set = map[string]string
	policy := func(name string, timeout int64, vm, namespace set) fixture.Part {
		return fixture.MigrationPolicy(name, migrationsv1.MigrationPolicySpec{
			Selectors:               &migrationsv1.Selectors{VirtualMachineInstanceSelector: vm, NamespaceSelector: namespace},
			CompletionTimeoutPerGiB: &timeout,
		})
	}
	gold, prod := set{"tier": "gold"}, set{"env": "prod"}
	for name, tc := range map[string]struct {
		policies fixture.Parts
		want     float64
	}{
		"none":                 {nil, 150},
		"no selectors":         {fixture.Parts{fixture.MigrationPolicy("p", migrationsv1.MigrationPolicySpec{CompletionTimeoutPerGiB: new(int64(1))})}, 150},
		"by namespace":         {fixture.Parts{policy("p", 1, nil, prod)}, 1},
		"every label counts":   {fixture.Parts{policy("p", 1, gold, set{"env": "test"})}, 150},
		"most labels":          {fixture.Parts{policy("p", 1, gold, nil), policy("q", 2, gold, prod)}, 2},
		"then most VMI labels": {fixture.Parts{policy("p", 1, nil, prod), policy("q", 2, gold, nil)}, 2},
		"then the first name":  {fixture.Parts{policy("q", 2, gold, nil), policy("p", 1, gold, nil)}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := build(fixture.Namespace(fixture.DefaultNamespace, prod, nil), db().Label("tier", "gold"), tc.policies)
			check(t, "time-out", tc.want, s.Workloads[0].VM.Transfer.SecondsPerGiB)
		})
	}
}

func TestTransfer(t *testing.T) {
	type (
		config = virtv1.MigrationConfiguration
		policy = migrationsv1.MigrationPolicySpec
	)
	yes, no := new(true), new(false)
	aborts, disrupts := cluster.Transfer{SecondsPerGiB: 150}, cluster.Transfer{SecondsPerGiB: 150, Disruptive: true}
	for name, tc := range map[string]struct {
		config config
		policy policy
		want   cluster.Transfer
	}{
		"defaults": {want: aborts},
		"a policy overrides only what it sets": {
			config{BandwidthPerMigration: new(resource.MustParse("1Gi")), CompletionTimeoutPerGiB: new(int64(20))},
			policy{BandwidthPerMigration: new(resource.MustParse("64Mi"))},
			cluster.Transfer{Bandwidth: 64 << 20, SecondsPerGiB: 20},
		},
		"post-copy":                      {config{AllowPostCopy: yes}, policy{}, disrupts},
		"pausing":                        {config{AllowPostCopy: no, AllowWorkloadDisruption: yes}, policy{}, disrupts},
		"post-copy by policy":            {config{AllowWorkloadDisruption: no}, policy{AllowPostCopy: yes}, disrupts},
		"post-copy without disruption":   {config{AllowPostCopy: yes}, policy{AllowWorkloadDisruption: no}, aborts},
		"a policy that denies post-copy": {config{AllowWorkloadDisruption: yes}, policy{AllowPostCopy: no}, aborts},
	} {
		t.Run(name, func(t *testing.T) {
			tc.policy.Selectors = &migrationsv1.Selectors{VirtualMachineInstanceSelector: map[string]string{"tier": "gold"}}
			s := build(migrating(tc.config), fixture.MigrationPolicy("p", tc.policy), db().Label("tier", "gold"))
			check(t, "transfer", tc.want, s.Workloads[0].VM.Transfer)
		})
	}
}
