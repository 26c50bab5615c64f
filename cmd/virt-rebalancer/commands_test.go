package main

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/report"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// document fails unless standard output is one RebalancePlan and nothing else.
func document(t *testing.T, r result) (d report.Document) {
	t.Helper()
	if err := json.Unmarshal([]byte(r.out), &d); err != nil || d.Kind != "RebalancePlan" {
		t.Fatalf("stdout is no RebalancePlan (%v): %s\nstderr: %s", err, r.out, r.err)
	}
	return d
}

// The cluster's one node has a leftover taint, so a run that acts makes exactly one write.
func TestWhenRebalanceActs(t *testing.T) {
	const untaint = "PATCH /api/v1/nodes/host-1"
	configured := func(spec string) map[string]string {
		return map[string]string{kubeDeschedulerPath: kubeDescheduler(spec)}
	}
	predictive, automatic := `"mode": "Predictive"`, `"mode": "Automatic"`
	evicting := map[string]string{deploymentsPath + "descheduler": deployment}
	tainting := routeTo(serve(t, emptyPrometheus))
	tainting[deploymentsPath+"softtainter"] = deployment
	for name, c := range map[string]struct {
		objects      map[string]string
		args         string
		mode         report.Mode
		writes, says string
	}{
		"by default":        {args: "rebalance", mode: report.Automatic, writes: untaint, says: "the built-in one"},
		"plan":              {args: "plan", mode: report.Preview},
		"dry run":           {args: "rebalance --dry-run", mode: report.DryRun, says: "this is a dry run"},
		"--mode Predictive": {args: "rebalance --mode Predictive", mode: report.Predictive, says: "the mode is Predictive"},
		"the cluster's policy": {
			objects: configured(predictive), args: "rebalance", mode: report.Predictive, says: "the cluster's KubeDescheduler",
		},
		"--mode overrides it": {objects: configured(predictive), args: "rebalance --mode Automatic", mode: report.Automatic, writes: untaint},
		"the later --config wins": {
			objects: configured(predictive), mode: report.Automatic, writes: untaint,
			args: "rebalance --config " + file(t, kubeDescheduler(predictive)) + " --config " + file(t, kubeDescheduler(automatic)),
		},
		"Unmanaged": {objects: configured(automatic + `, "managementState": "Unmanaged"`), args: "rebalance", mode: report.Unmanaged},
		"Removed": {
			objects: configured(automatic + `, "managementState": "Removed"`), args: "rebalance", mode: report.Removed, writes: untaint,
		},
		"the operator has the taints": {
			objects: tainting, args: "rebalance", mode: report.Automatic, says: "the soft taints are left alone: OpenShift",
		},
		"a newer operator's field": {
			objects: configured(automatic + `, "newerField": true`), args: "rebalance", mode: report.Automatic, writes: untaint, says: "newerField",
		},
		"a dry run beside the descheduler": {objects: evicting, args: "rebalance --dry-run", mode: report.DryRun, says: "two balancers would fight"},
	} {
		t.Run(name, func(t *testing.T) {
			api := serve(t, apiServer(c.objects))
			r := run(t.Context(), "", append(strings.Fields(c.args), "-o=json", api.kubeconfigFlag(t))...)
			r.want(t, exitDone, c.says)
			if writes, _ := api.seen(); writes != c.writes || document(t, r).Mode != c.mode {
				t.Errorf("got the writes %q in mode %s, want %q in mode %s", writes, document(t, r).Mode, c.writes, c.mode)
			}
		})
	}
}

func TestRebalanceDeclinesBesideTheDescheduler(t *testing.T) {
	api := serve(t, apiServer(map[string]string{deploymentsPath + "descheduler": deployment}))
	run(t.Context(), "", "rebalance", api.kubeconfigFlag(t)).want(t, exitFailure, "nothing was changed", "mode to Predictive")
	if writes, _ := api.seen(); writes != "" {
		t.Errorf("got the writes %q, want none", writes)
	}
}

func TestACommandThatOnlyReadsIsNotWarnedOfFighting(t *testing.T) {
	api := serve(t, apiServer(map[string]string{deploymentsPath + "descheduler": deployment}))
	for _, args := range [][]string{{"plan"}, {"capacity"}, {"explain", "node/host-1"}} {
		r := run(t.Context(), "", append(args, api.kubeconfigFlag(t))...)
		if r.want(t, exitDone); strings.Contains(r.out+r.err, "fight") {
			t.Errorf("%s warns of a fight:\n%s", args[0], r.out)
		}
	}
}

func TestADeploymentThatIsHiddenMayBeRunning(t *testing.T) {
	const fix = "let this user get the Deployments descheduler and softtainter"
	objects := routeTo(serve(t, emptyPrometheus))
	objects["/apis/operator.openshift.io/v1"], objects["/api/v1"+operatorPath] = "{}", `{"apiVersion": "v1", "kind": "Namespace"}`
	for hidden, code := range map[string]int{"descheduler": exitFailure, "softtainter": exitDone} {
		api := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == deploymentsPath+hidden {
				w.WriteHeader(http.StatusForbidden)
				return
			}
			apiServer(objects)(w, r)
		})
		run(t.Context(), "", "rebalance", "--dry-run", api.kubeconfigFlag(t)).want(t, exitDone, fix)
		run(t.Context(), "", "rebalance", api.kubeconfigFlag(t)).want(t, code, fix)
		run(t.Context(), "", "cleanup", "--dry-run", api.kubeconfigFlag(t)).want(t, exitDone, map[string]string{"softtainter": fix}[hidden])
		if writes, _ := api.seen(); writes != "" {
			t.Errorf("with %s hidden, got the writes %q, want none", hidden, writes)
		}
	}
}

func TestDemo(t *testing.T) {
	table := run(t.Context(), "", "demo")
	table.want(t, exitDone, "Nodes", "█", "Node pools", "Moves", "no VM stopped")
	if strings.Contains(table.out+table.err, "\x1b") {
		t.Errorf("got terminal codes in a pipe: %q", table.out+table.err)
	}

	d := document(t, run(t.Context(), "", "demo", "-o", "json"))
	for _, m := range d.Moves {
		if m.Result != move.Succeeded || (m.Action == move.Migrate && m.Landed != m.To) {
			t.Errorf("got the move %+v, want it to succeed as planned", m)
		}
	}
	hotBefore, hotAfter := false, false
	for _, n := range d.Nodes {
		hotBefore, hotAfter = hotBefore || n.Class == threshold.Hot, hotAfter || n.ClassAfter == threshold.Hot
	}
	if len(d.Moves) == 0 || !hotBefore || hotAfter {
		t.Errorf("got %d moves and the nodes %+v, want hot ones before and none after", len(d.Moves), d.Nodes)
	}
}

func TestEveryHelpHasExamples(t *testing.T) {
	run(t.Context(), "").want(t, exitDone, "Examples:", "Commands:", "rebalance")
	for _, cmd := range newRoot(newConsole(streams{})).Commands() {
		run(t.Context(), "", cmd.Name(), "--help").want(t, exitDone, "Examples:", "virt-rebalancer "+cmd.Name(), "--log-level")
	}
	run(t.Context(), "", "rebalanse").want(t, exitUsage, "Did you mean this?\n  rebalance")
}

func TestVersionAndCompletion(t *testing.T) {
	run(t.Context(), "", "version").want(t, exitDone, "virt-rebalancer ", " go1.")
	run(t.Context(), "", "version", "-o", "yaml").want(t, exitDone, "goVersion: go1.")
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		run(t.Context(), "", "completion", shell).want(t, exitDone, shell+" completion")
	}
	run(t.Context(), "", "completion", "csh").want(t, exitUsage, "csh")
	run(t.Context(), "", "__complete", "plan", "--mode", "").want(t, exitDone, "Automatic\nManual\nPredictive")
}
