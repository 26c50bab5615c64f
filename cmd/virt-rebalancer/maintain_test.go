package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// fleet is an API server whose empty, Ready nodes take patches. It grants no Lease.
type fleet struct {
	mu    sync.Mutex
	nodes []corev1.Node
	// patched may change the nodes after each patch.
	patched func(nodes []corev1.Node)
}

func newFleet(names ...string) *fleet {
	f := &fleet{patched: func([]corev1.Node) {}}
	for _, name := range names {
		f.nodes = append(f.nodes, corev1.Node{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{virtv1.NodeSchedulable: "true"}},
			Status:     corev1.NodeStatus{Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}},
		})
	}
	return f
}

func (f *fleet) serve(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch {
	case strings.Contains(r.URL.Path, "/kube-system/leases/"):
		w.WriteHeader(http.StatusForbidden)
	case path.Base(r.URL.Path) == "nodes":
		_ = json.NewEncoder(w).Encode(corev1.NodeList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "NodeList"}, Items: f.nodes})
	case r.Method == http.MethodPatch:
		patch, _ := io.ReadAll(r.Body)
		if err := f.patch(path.Base(r.URL.Path), patch); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		fmt.Fprint(w, node)
	default:
		apiServer(nil)(w, r)
	}
}

func (f *fleet) patch(name string, patch []byte) error {
	defer f.patched(f.nodes)
	for i, n := range f.nodes {
		if n.Name == name {
			before, _ := json.Marshal(n)
			after, err := strategicpatch.StrategicMergePatch(before, patch, n)
			f.nodes[i] = corev1.Node{}
			return cmp.Or(err, json.Unmarshal(after, &f.nodes[i]))
		}
	}
	return fmt.Errorf("there is no node %q", name)
}

// String lists the phases and the cordons.
func (f *fleet) String() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	var all []string
	for _, n := range f.nodes {
		all = append(all, cmp.Or(string(wellknown.PhaseOf(&n)), "-")+map[bool]string{true: "+cordon"}[n.Spec.Unschedulable])
	}
	return strings.Join(all, " ")
}

func TestMaintainRefusesBadFlags(t *testing.T) {
	for args, says := range map[string]string{
		"":                             "name the hosts in one way",
		"host-1 --all":                 "name the hosts in one way",
		"--all --node-selector a=b":    "name the hosts in one way",
		"--abort host-1":               "--abort takes none",
		"--abort --dry-run":            "--abort has no --dry-run",
		"--abort -o html":              "no web page",
		"--all --max-unavailable 0":    "at least 1",
		"--all --timeout 0":            "above 0",
		"--all --topology-key=":        "the key of a label",
		"--all --exec=":                "--exec is empty",
		"--all --exec=(patch":          "--exec cannot be run",
		"--all --wait-for-reboot":      "goes with --exec",
		"--all --mode Predictive":      "use --dry-run",
		"--all --snapshot cluster.yml": "add --dry-run",
		"--node-selector=":             "use --all",
		"--node-selector a=b=c":        "--node-selector: ",
		"--node-selector rack=9":       "no node is selected",
		"host-1 host-9":                `no such node: ["host-9"]`,
	} {
		t.Run(args, func(t *testing.T) {
			api := serve(t, newFleet("host-1").serve)
			run(t.Context(), "", append(strings.Fields("maintain "+args), api.kubeconfigFlag(t))...).want(t, exitUsage, says)
			if writes, _ := api.seen(); writes != "" {
				t.Errorf("it wrote: %s", writes)
			}
		})
	}
}

func TestHowMaintainEnds(t *testing.T) {
	annotate := func(key, value string) func([]corev1.Node) {
		return func(nodes []corev1.Node) {
			nodes[0].Spec.Unschedulable = true
			metav1.SetMetaDataAnnotation(&nodes[0].ObjectMeta, key, value)
		}
	}
	// once acts while the first host is in a phase.
	once := func(phase wellknown.Phase, change func([]corev1.Node)) func([]corev1.Node) {
		return func(nodes []corev1.Node) {
			if wellknown.PhaseOf(&nodes[0]) == phase {
				change(nodes)
			}
		}
	}
	abort := func(nodes []corev1.Node) { nodes[0].Annotations, nodes[1].Annotations = nil, nil }
	heartbeat := func(afterReady time.Duration) func([]corev1.Node) {
		return func(nodes []corev1.Node) {
			ready := time.Now()
			nodes[0].Status.Conditions[0].LastTransitionTime = metav1.NewTime(ready)
			nodes[0].Annotations = map[string]string{virtv1.VirtHandlerHeartbeat: ready.Add(afterReady).Format(time.RFC3339)}
		}
	}
	for name, c := range map[string]struct {
		before, patched  func([]corev1.Node)
		args, says, left string
		code             int
	}{
		"all is well":       {args: "--all --exec true", says: "2 of 2 hosts done", left: "- -"},
		"no right to lock":  {args: "--all --exec true", says: "nothing keeps a second process", left: "- -"},
		"a dry run":         {args: "--all --exec false --dry-run", says: "2 hosts in 2 turns", left: "- -"},
		"the command fails": {args: "--all --exec false", code: exitFailure, says: "the command failed for host-1", left: "Maintaining+cordon Waiting"},
		"no reboot": {
			before: func(nodes []corev1.Node) { nodes[0].Status.NodeInfo.BootID = "first" },
			args:   "--all --exec true --wait-for-reboot --timeout 1ms", code: exitFailure, says: "host-1 has not rebooted", left: "Returning+cordon Waiting",
		},
		"virt-handler is back": {before: heartbeat(0), args: "--all --exec true --timeout 1ms", left: "- -"},
		"virt-handler is not back": {
			before: heartbeat(-time.Minute), args: "--all --exec true --timeout 1ms", code: exitFailure, says: "virt-handler has not reported from host-1", left: "Returning+cordon Waiting",
		},
		"an unknown phase": {
			before: annotate(wellknown.MaintenanceAnnotation, "Flashing"), args: "--all --exec true", code: exitFailure, says: `no phase "Flashing"`, left: "Flashing+cordon -",
		},
		"a lost record": {
			before: annotate(wellknown.MaintenanceAnnotation, "Returning"), args: "--all --dry-run", code: exitFailure, says: "it is missing", left: "Returning+cordon -",
		},
		"the end of another": {
			before: annotate(wellknown.MaintenanceAnnotation, "Done"), args: "host-2 --exec true", code: exitFailure, says: "of other hosts was cut short", left: "Done+cordon -",
		},
		"an abort":         {before: annotate(wellknown.MaintenanceAnnotation, "Returning"), args: "--abort", says: "kubectl uncordon host-1", left: "-+cordon -"},
		"nothing to abort": {args: "--abort", says: "No maintenance is under way", left: "- -"},
		"aborted elsewhere in a drain": {
			patched: once(wellknown.Draining, abort), args: "--all --exec false", code: exitFailure, says: "someone else has called", left: "-+cordon -",
		},
		"aborted elsewhere during the work": {
			patched: once(wellknown.Maintaining, abort), args: "--all --exec true", code: exitFailure, says: "someone else has called", left: "-+cordon -",
		},
		"aborted elsewhere before the uncordon": {
			patched: once(wellknown.Returning, abort), args: "--all --exec true", code: exitFailure, says: "someone else has called", left: "-+cordon -",
		},
		"aborted elsewhere between turns": {
			patched: once(wellknown.Done, abort), args: "--all --exec true", code: exitFailure, says: "someone else has called", left: "- -",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet("host-1", "host-2")
			if c.before != nil {
				c.before(f.nodes)
			}
			if c.patched != nil {
				f.patched = c.patched
			}
			run(t.Context(), "", append(strings.Fields("maintain "+c.args), serve(t, f.serve).kubeconfigFlag(t))...).want(t, c.code, c.says)
			if f.String() != c.left {
				t.Errorf("it leaves %q, want %q", f, c.left)
			}
		})
	}
}

func TestAResumedMaintenanceIsNotTakenForAnEarlierOne(t *testing.T) {
	api := serve(t, newFleet("host-1").serve).kubeconfigFlag(t)
	run(t.Context(), "", "maintain", "--all", "--exec", "false", api).want(t, exitFailure)
	r := run(t.Context(), "", "maintain", "--all", "--exec", "true", api)
	if r.want(t, exitDone, "1 of 1 host done"); strings.Contains(r.out, "run the command again") {
		t.Errorf("it asks for another run:\n%s", r.out)
	}
}

func TestANodesNameIsOnlyText(t *testing.T) {
	const name = "$(echo run);<b>\x1b[31m"
	api := serve(t, newFleet(name).serve)
	for _, format := range []string{"table", "json", "yaml", "html"} {
		r := run(t.Context(), "", "maintain", "--all", "--exec", `printf '[%s]' "$NODE_NAME" | tr '\033' E`, "-o", format, api.kubeconfigFlag(t))
		r.want(t, 0, "[$(echo run);<b>E[31m]")
		if strings.Contains(r.out+r.err, "\x1b") || !strings.Contains(r.out, "echo run") || format == "html" && strings.Contains(r.out, ";<b>") {
			t.Errorf("as %s, the name is missing or is not text:\n%q\n%q", format, r.out, r.err)
		}
	}
}
