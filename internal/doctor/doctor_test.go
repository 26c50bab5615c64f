package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/api"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
	"github.com/virt-rebalancer/virt-rebalancer/softtaint"
)

func nodeReadings() *fixture.ReadingsBuilder {
	return fixture.Readings().Node("a", 0.5, 0.5).Pressure("a", metrics.Pressure{}).Node("b", 0.2, 0.2).Pressure("b", metrics.Pressure{})
}

func readings() *fixture.ReadingsBuilder { return nodeReadings().VM("db", "a", 1, 1).Dirtying(1e6) }

func healthy(oddities ...fixture.Part) Evidence {
	return Evidence{Policy: policy.Default(), Server: &Server{}, Input: fixture.Input(
		fixture.Namespace("virt-rebalancer", nil, nil),
		fixture.Nodes("a", "b"), fixture.KubeVirt("v1.6.0", virtv1.KubeVirtConfiguration{}), fixture.VM("db").On("a"), readings(), fixture.Parts(oddities))}
}

func changed(change func(*Evidence), oddities ...fixture.Part) Evidence {
	e := healthy(oddities...)
	change(&e)
	return e
}

func kubeVirt(version string, migrations virtv1.MigrationConfiguration) fixture.Part {
	return fixture.Parts{
		fixture.Edit(func(in *usage.Input) { in.Objects.KubeVirts = nil }),
		fixture.KubeVirt(version, virtv1.KubeVirtConfiguration{MigrationConfiguration: &migrations}),
	}
}

func denied(p purpose) []right {
	return slices.DeleteFunc(rights("state"), func(r right) bool { return r.purpose != p })
}

func TestExamine(t *testing.T) {
	noLoad := fixture.Edit(func(in *usage.Input) { in.Readings = usage.Readings{} })
	tainted := fixture.Edit(func(in *usage.Input) {
		in.Objects.Nodes[0].Spec.Taints = []corev1.Taint{{Key: string(softtaint.Overutilized), Effect: corev1.TaintEffectPreferNoSchedule}}
	})
	ours := fixture.Migration("old", "db").With(func(m *virtv1.VirtualMachineInstanceMigration) {
		m.Labels["virt-rebalancer.io/migration"], m.Annotations["virt-rebalancer.io/vmi-uid"] = "v1", "uid-db"
		m.CreationTimestamp.Time = fixture.Now.Add(-24 * time.Hour)
	})
	noMemoryPressure := fixture.Edit(func(in *usage.Input) {
		in.Readings.Short.Nodes["b"] = metrics.NodeLoad{Pressure: &metrics.Pressure{}, AbsentPressure: metrics.PressureSeries{Memory: true}}
	})
	restarted := fixture.Edit(func(in *usage.Input) {
		in.Readings.Long = &metrics.Load{Nodes: map[string]metrics.NodeLoad{"a": {Missing: 0.9}, "b": {Missing: 0.1}}}
	})
	const blind = "workload-load:Skipped psi:Skipped"
	for name, c := range map[string]struct {
		evidence Evidence
		// want lists the findings that are not OK.
		want, says string
	}{
		"healthy":      {healthy(), "", "match 2 of 2 nodes"},
		"old KubeVirt": {healthy(kubeVirt("v1.5.2", virtv1.MigrationConfiguration{})), "kubevirt:Warning", "v1.5.2 cannot pin"},
		"no slots": {
			healthy(kubeVirt("v1.6.0", virtv1.MigrationConfiguration{ParallelMigrationsPerCluster: new(uint32(0))})), "limits:Failed", "parallelMigrationsPerCluster",
		},
		"slots taken": {
			healthy(kubeVirt("v1.6.0", virtv1.MigrationConfiguration{ParallelMigrationsPerCluster: new(uint32(1))}), fixture.Migration("m", "db")),
			"limits:Warning", "default/db",
		},
		"a limit of 0":   {changed(func(e *Evidence) { e.Policy.Limits.Total = new(0) }), "limits:Failed", "0 moves at once"},
		"no goal":        {changed(func(e *Evidence) { e.Policy.Goals = policy.Goals{} }), "policy:Failed", "no goal"},
		"no namespace":   {changed(func(e *Evidence) { e.Input.Namespace = "gone" }), "state:Warning", "create namespace gone"},
		"no load source": {healthy(noLoad), "node-load:Failed " + blind, "--prometheus-url"},
		"none is needed": {changed(func(e *Evidence) { e.Policy.Goals.Load = nil }, noLoad), "", "needs no measured load"},
		"Prometheus fails": {
			changed(func(e *Evidence) { e.LoadErr = errors.New("refused; give a token") }, noLoad), "node-load:Failed " + blind, "give a token",
		},
		"a node is unmatched": {
			healthy(fixture.Node("c"), readings().Unknown("c", "missing: no node-exporter series")), "node-load:Warning", "instance label",
		},
		"no node is matched":    {healthy(fixture.Readings()), "node-load:Failed " + blind, "[a b]"},
		"no VM series":          {healthy(nodeReadings()), "workload-load:Warning workload-load:Warning", "measures 0 of 1 VM"},
		"no PSI":                {healthy(readings().Node("b", 0.2, 0.2)), "psi:Warning", "psi=1"},
		"no PSI out of scope":   {healthy(fixture.Node("master").Unlabel(virtv1.NodeSchedulable), readings().Node("master", 0.2, 0.2)), "", "node_pressure_cpu_"},
		"no PSI that is needed": {changed(func(e *Evidence) { e.Policy.Goals.Load.Profile = threshold.CPUMemoryCombined }, noMemoryPressure), "psi:Warning", "no node_pressure_memory_waiting_seconds_total from 1 node"},
		"other PSI":             {healthy(noMemoryPressure), "", "node_pressure_cpu_"},
		"little history":        {healthy(restarted), "node-load:Warning", "most of the last 1h is missing for 1 node"},
		"a fixed VM":            {healthy(fixture.VM("local").On("b").NotMigratable()), "migratable:Warning", "ReadWriteMany"},
		"may not migrate":       {changed(func(e *Evidence) { e.Server.denied = denied(toMigrate) }), "rights:Failed", "create virtualmachineinstancemigrations"},
		"need not migrate": {
			changed(func(e *Evidence) { e.Server.denied, e.Policy.Mode = denied(toMigrate), policy.Predictive }), "rights:Warning", "may not migrate",
		},
		"Manual without the CRD": {changed(func(e *Evidence) {
			e.Policy.Mode, e.Server.unserved = policy.Manual, append(e.Server.unserved, api.Plans)
		}), "policy:Failed", "deploy/api"},
		"may not recommend":   {changed(func(e *Evidence) { e.Policy.Mode, e.Server.denied = policy.Manual, denied(toRecommend) }), "rights:Warning", "create rebalanceplans"},
		"may not see rivals":  {changed(func(e *Evidence) { e.Server.denied = denied(toSeeRival) }), "rights:Warning rivals:Skipped", "softtainter"},
		"may not take turns":  {changed(func(e *Evidence) { e.Server.denied = denied(toTakeTurns) }), "rights:Warning", "virt-rebalancer-moves in kube-system"},
		"no volume limits":    {changed(func(e *Evidence) { e.Server.denied = denied(toSeeVolumeLimits) }), "rights:Warning", "list csinodes.storage.k8s.io"},
		"no Scheduler":        {changed(func(e *Evidence) { e.Server.denied, e.Server.openShift = denied(toSeeScheduler), true }), "rights:Warning", "list schedulers.config.openshift.io"},
		"nor OpenShift":       {changed(func(e *Evidence) { e.Server.denied = denied(toSeeScheduler) }), "", "may read"},
		"OpenShift may evict": {changed(func(e *Evidence) { e.Server.descheduler.MayEvict = true }), "rivals:Failed", "get the Deployments"},
		"or may taint":        {changed(func(e *Evidence) { e.Server.descheduler.MayTaint = true }, tainted), "rivals:Warning", "get the Deployments"},
		"OpenShift evicts":    {changed(func(e *Evidence) { e.Server.descheduler.Evicting = true }), "rivals:Failed", "Predictive"},
		"another descheduler": {healthy(fixture.Pod("d").On("b").Label("app", "descheduler").Phase(corev1.PodSucceeded)), "rivals:Warning", "default/d"},
		"a leftover taint":    {healthy(tainted), "leftovers:Warning", "cleanup"},
		"the operator's":      {changed(func(e *Evidence) { e.Server.descheduler.Tainting = true }, tainted), "rivals:Warning", "softtainter"},
		"the controller's":    {changed(func(e *Evidence) { e.Server.controller = "pod-1" }, tainted), "rivals:Warning", "pod-1"},
		"an old migration":    {healthy(ours), "leftovers:Warning", "default/old"},
		"a snapshot": {
			changed(func(e *Evidence) { e.Server = nil }, noLoad), "rights:Skipped node-load:Skipped " + blind + " rivals:Skipped", "v1.6.0 can pin",
		},
		"an unread cluster": {
			changed(func(e *Evidence) { e.ClusterErr, e.Server.denied = errors.New("forbidden"), denied(toRead) }),
			"cluster:Failed rights:Failed state:Skipped kubevirt:Skipped limits:Skipped node-load:Skipped " + blind + " migratable:Skipped leftovers:Skipped", "list nodes",
		},
	} {
		t.Run(name, func(t *testing.T) {
			findings := Examine(c.evidence)
			var got []string
			for _, f := range findings {
				if f.Status != OK {
					got = append(got, f.Check+":"+string(f.Status))
				}
				if (f.Fix == "") != (f.Status == OK) {
					t.Errorf("a fix belongs to each finding that is not OK, and to no other: %+v", f)
				}
			}
			if diff := cmp.Diff(c.want, strings.Join(got, " ")); diff != "" || !strings.Contains(fmt.Sprint(findings), c.says) {
				t.Errorf("want a mention of %q, and (-want +got):\n%s\n%v", c.says, diff, findings)
			}
		})
	}
}
