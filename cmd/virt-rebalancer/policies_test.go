package main

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/saved"
)

// wantPlan plans a saved cluster under a config. Moves are as "NAME>NODE" and blockers as "NAME:REASON", sorted.
func wantPlan(t *testing.T, parts f.Parts, config string, want ...string) (warnings string) {
	t.Helper()
	var snapshot strings.Builder
	if err := saved.New(f.Input(parts)).Write(&snapshot); err != nil {
		t.Fatal(err)
	}
	d := document(t, run(t.Context(), config, "plan", "-o=json", "--config=-", "--snapshot", file(t, snapshot.String())))
	var got []string
	for _, m := range d.Moves {
		got = append(got, m.Name+">"+m.To)
	}
	for _, b := range d.Blocked {
		got = append(got, b.Name+":"+string(b.Reason))
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q, under\n%s", got, want, config)
	}
	return strings.Join(d.Warnings, "\n")
}

func TestBrokenRulesAreMendedOrNamed(t *testing.T) {
	apart := f.Apart(corev1.LabelTopologyZone, f.Matching("app", "queue"))
	parts := f.Parts{
		f.Node("a").Zone("east"), f.Node("b").Zone("east"), f.Node("c").Zone("west").Label("disk", "ssd"),
		f.Pod("p").On("a").App("queue").Placed(apart), f.Pod("q").On("b").App("queue").Placed(apart),
		f.Pod("stray").On("a").App("index").Placed(f.RequiresNode("disk", "ssd")),
	}
	const oneGoal = "goals: {load: {source: Requests, resourceThresholds: {cpu: {lowPercent: 20, highPercent: 80}}}}"
	wantPlan(t, parts, policyHead+"base: BuiltIn\n"+oneGoal, "p>c", "stray>c")
	wantPlan(t, parts, policyHead+"base: Empty\n"+oneGoal, "p:OutOfScope", "q:OutOfScope", "stray:OutOfScope")
}

func TestTheSchedulersDefaultSpreadIsRepaired(t *testing.T) {
	// No node has two replicas, so only the zones are uneven.
	parts := f.Parts{
		f.Node("a").Zone("east"), f.Node("b").Zone("east"), f.Node("c").Zone("west"),
		f.Pod("p").On("a").App("web"), f.Pod("q").On("b").App("web"),
	}
	wantPlan(t, parts, policyHead)
	wantPlan(t, parts, `
apiVersion: v1
kind: ConfigMap
metadata: {name: scheduler}
data:
  config.yaml: |
    apiVersion: kubescheduler.config.k8s.io/v1
    kind: KubeSchedulerConfiguration
    profiles:
      - pluginConfig:
          - name: PodTopologySpread
            args:
              defaultingType: List
              defaultConstraints: [{maxSkew: 1, topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway}]
`, "p>c")
}

const baseWarning = "write base: BuiltIn to keep them"

func TestOneGoalDropsTheExclusionsOnlyUnderAWarning(t *testing.T) {
	const oneGoal = "goals: {taints: [{}]}"
	parts := f.Parts{f.Node("a").Taint("dedicated", corev1.TaintEffectNoSchedule), f.Node("b")}
	for name, namespace := range map[string]string{"csi": "longhorn-system", "agent": "cattle-system", "web": "shop"} {
		parts = append(parts, f.Pod(name).In(namespace).On("a").App(name))
	}
	if got := wantPlan(t, parts, policyHead+oneGoal, "agent>b", "csi>b", "web>b"); !strings.Contains(got, baseWarning) {
		t.Errorf("got the warnings %q", got)
	}
	if got := wantPlan(t, parts, policyHead+"base: BuiltIn\n"+oneGoal, "web>b"); strings.Contains(got, "base") {
		t.Errorf("got the warnings %q", got)
	}
}

func TestEveryCommandWarnsOfAMissingBase(t *testing.T) {
	const config = policyHead + "goals: {duplicates: [{}]}"
	kubeconfig := clusterWith(t, nil).kubeconfigFlag(t)
	run(t.Context(), config, "config", "view", "--config=-").want(t, exitDone, baseWarning)
	for command, code := range map[string]int{"plan": exitDone, "rebalance": exitDone, "capacity": exitDone, "doctor": exitFailure} {
		run(t.Context(), config, command, kubeconfig, "--config=-").want(t, code, baseWarning)
	}
}
