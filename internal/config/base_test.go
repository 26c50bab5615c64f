package config_test

import (
	"strings"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

const conservative = "goals: {load: {eagerness: Conservative}}"

func warningsOf(t *testing.T, files ...config.File) (policy.Policy, string) {
	t.Helper()
	p, warnings, err := config.Read(files...)
	if err != nil {
		t.Fatal(err)
	}
	return p, strings.Join(warnings, "\n")
}

func wantMention(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			t.Errorf("%q lacks %q", text, phrase)
		}
	}
}

func viewOf(t *testing.T, p policy.Policy) config.File {
	t.Helper()
	data, err := config.View(p)
	if err != nil {
		t.Fatal(err)
	}
	return config.File{Name: "view", Data: data}
}

func TestTheBuiltInPolicySparesPlatforms(t *testing.T) {
	for _, name := range strings.Fields("kube-system openshift-ingress harvester-system longhorn-system cattle-system " +
		"cattle-monitoring-system fleet-local rancher-vcluster rook-ceph rook-ceph-external") {
		if policy.Default().Namespaces.Allows(name) {
			t.Errorf("the platform's pods in %s may move", name)
		}
	}
	for _, name := range strings.Fields("default harvester-public fleet-tracking rookery clusters-a") {
		if !policy.Default().Namespaces.Allows(name) {
			t.Errorf("users' workloads in %s may not move", name)
		}
	}
}

func TestGoalsWithoutABaseKeepTheirMeaningUnderAWarning(t *testing.T) {
	p, warnings := warningsOf(t, ownForm(conservative))
	wantMention(t, warnings, "p.yaml", "base: is not set", "openshift-*", "its limits", "base: BuiltIn", "base: Empty")
	check(t, read(t, ownForm("base: Empty\n"+conservative)), p)
	check(t, nil, p.Namespaces.Exclude)

	_, warnings = warningsOf(t, ownForm("namespaces: {exclude: [openshift*]}\nlimits: {total: 1, perNode: 1}"), ownForm("goals: {taints: [{}]}"), ownForm(conservative))
	wantMention(t, warnings, "longhorn-system")
	if strings.Contains(warnings, "openshift") || strings.Contains(warnings, "limits") || strings.Contains(warnings, "\n") {
		t.Errorf("want one warning, of what is lost and no more, got %s", warnings)
	}
}

func TestBuiltInKeepsAllThatAFileDoesNotSet(t *testing.T) {
	want := policy.Default()
	want.Goals.Load.Eagerness = policy.Conservative
	builtIn := ownForm("base: BuiltIn")
	check(t, want, read(t, ownForm("base: BuiltIn\n"+conservative)))
	check(t, want, read(t, builtIn, ownForm(conservative)))
	check(t, want, read(t, builtIn, ownForm(conservative), builtIn))
	check(t, policy.Base(), read(t, ownForm("base: Empty")))
	check(t, policy.Base(), read(t, builtIn, ownForm("base: Empty")))
}

func TestBuiltInAddsNoGoalToThoseOfAnEarlierFile(t *testing.T) {
	for _, earlier := range []config.File{
		withSpec("profiles: [CompactAndScale]"), load(t, "../../examples/management-cluster-policy.yaml"), ownForm("base: Empty\ngoals: {taints: [{}]}"),
	} {
		want := read(t, earlier)
		want.Namespaces, want.Limits = policy.Default().Namespaces, policy.Default().Limits
		check(t, want, read(t, earlier, ownForm("base: BuiltIn")))
	}
	// It lies beneath the files, so it undoes nothing that they say.
	p := read(t, ownForm("goals: {}\nlimits: {total: unlimited, perNode: 7}"), ownForm("base: BuiltIn"))
	check(t, [2]*int{nil, new(7)}, [2]*int{p.Limits.Total, p.Limits.PerNode})
}

func TestALaterKubeDeschedulerAddsToTheBuiltInGoals(t *testing.T) {
	goals := read(t, ownForm("base: BuiltIn"), withSpec("profiles: [AffinityAndTaints, EvictPodsWithPVC]")).Goals
	check(t, policy.Default().Goals.Load, goals.Load)
	check(t, [2]int{1, 2}, [2]int{len(goals.Taints), len(goals.AntiAffinity)})
	check(t, false, goals.AntiAffinity[1].Scope.Protect.PVC)
}

func TestAnotherConfigIsABase(t *testing.T) {
	released := load(t, "testdata/view-0.1.yaml")
	for _, other := range []config.File{withSpec("profiles: [KubeVirtRelieveAndMigrate]"), released, viewOf(t, policy.Default())} {
		read(t, other, ownForm(conservative))
		read(t, ownForm(conservative), other)
	}
	want := read(t, load(t, "../../examples/hosted-control-planes.yaml"))
	want.Interval = policy.Base().Interval
	check(t, "", policyDiff(want, read(t, released)))
}

func TestAViewLoadsWithoutAWarning(t *testing.T) {
	for _, p := range []policy.Policy{policy.Base(), policy.Default(), read(t, load(t, "../../examples/without-prometheus.yaml"))} {
		view := viewOf(t, p)
		wantMention(t, string(view.Data), `"base":"Empty"`)
		check(t, "", policyDiff(p, read(t, view)))
	}
}

func TestIncludingASparedNamespaceIsNamed(t *testing.T) {
	_, warnings := warningsOf(t, ownForm("namespaces: {include: [shop, longhorn-system]}"))
	wantMention(t, warnings, "namespaces.include[1]: has no effect", "base: Empty")
}
