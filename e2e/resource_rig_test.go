package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
)

const (
	ourAPI = "/apis/virt-rebalancer.io/v1alpha1"
	// quickPolicy is the built-in policy with a cycle every second.
	quickPolicy = "apiVersion: virt-rebalancer.io/v1alpha1\nkind: RebalancePolicy\nmetadata: {name: cluster}\nbase: BuiltIn\ninterval: 1s\n"
)

// A terminal runs the program and kubectl with one account's rights.
type terminal struct {
	rig  *rig
	desk operatorsDesk
}

func (r *rig) terminal(kubeconfig string) terminal {
	return terminal{r, operatorsDesk{r.t, r.Dir, kubeconfig}}
}

func (r *rig) admin() terminal { return r.terminal(r.ControlPlane.Kubeconfig(controlplane.Harness)) }

// person has only one of the chart's roles for people.
func (r *rig) person(role string) terminal {
	r.t.Helper()
	r.admin().desk.do("kubectl", "create", "clusterrolebinding", role, "--clusterrole", ourName+"-"+role, "--user", role)
	kubeconfig, err := r.ControlPlane.ImpersonatingKubeconfig(controlplane.Harness, controlplane.User(role))
	must(r.t, err)
	return r.terminal(kubeconfig)
}

// run expects an exit code and each of the phrases, and returns standard output.
func (u terminal) run(exitCode int, args string, phrases ...string) string {
	t := u.rig.t
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), runLimit)
	defer cancel()
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, binary, strings.Fields(args)...)
	cmd.Env, cmd.Stderr = append(u.rig.Env(), "HOME="+u.rig.Dir, "KUBECONFIG="+u.desk.kubeconfig), &stderr
	stdout, err := cmd.Output()
	all := stderr.String() + string(stdout)
	if cmd.ProcessState.ExitCode() != exitCode || slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(all, p) }) {
		t.Fatalf("%s: want exit code %d and %q, got %v:\n%s", args, exitCode, phrases, err, all)
	}
	return string(stdout)
}

func (u terminal) apply(manifest string) {
	u.rig.t.Helper()
	_, err := u.desk.try(manifest, "kubectl", "apply", "-f", "-")
	must(u.rig.t, err)
}

// refused expects the API server to refuse a kubectl command with a phrase.
func (u terminal) refused(phrase, input string, args ...string) {
	u.rig.t.Helper()
	_, err := u.desk.try(input, "kubectl", args...)
	if err == nil || !strings.Contains(strings.TrimPrefix(err.Error(), fmt.Sprintf("kubectl %v", args)), phrase) {
		u.rig.t.Errorf("kubectl %v: want a refusal that says %q, got %v", args, phrase, err)
	}
}

// awaitStatus waits for what the status command shows, which follows the Lease's renewals.
func (u terminal) awaitStatus(phrase string) {
	u.rig.t.Helper()
	sandbox.Await(u.rig.t, "status to say "+phrase, func() bool {
		time.Sleep(auditPoll)
		return strings.Contains(u.run(0, "status"), phrase)
	})
}

func (r *rig) awaitOurCRDs() {
	r.t.Helper()
	r.admin().desk.do("kubectl", "wait", "crd", "-l", "app.kubernetes.io/name="+ourName, "--for=condition=Established")
}

func (r *rig) getOurs(path string, into any) {
	r.t.Helper()
	body, err := r.Kube.Discovery().RESTClient().Get().AbsPath(ourAPI, path).DoRaw(r.t.Context())
	must(r.t, err)
	must(r.t, json.Unmarshal(body, into))
}

// policyObject is the RebalancePolicy as users are promised it.
type policyObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Status   struct {
		ObservedGeneration int64              `json:"observedGeneration"`
		State              string             `json:"state"`
		HotHosts           int                `json:"hotHosts"`
		MovesUnderWay      int                `json:"movesUnderWay"`
		Conditions         []metav1.Condition `json:"conditions"`
	} `json:"status"`
}

func (r *rig) policy() (p policyObject) {
	r.t.Helper()
	r.getOurs("rebalancepolicies/cluster", &p)
	return p
}

// awaitState waits for a state that follows from the policy's latest edit.
func (r *rig) awaitState(state string) {
	r.t.Helper()
	sandbox.Await(r.t, "the policy's state to be "+state, func() bool {
		p := r.policy()
		return p.Status.State == state && p.Status.ObservedGeneration == p.Metadata.Generation
	})
}

// planObject is a RebalancePlan as users are promised it.
type planObject struct {
	Metadata metav1.ObjectMeta `json:"metadata"`
	Moves    []move            `json:"moves"`
	Status   struct {
		Phase    string `json:"phase"`
		Progress string `json:"progress"`
	} `json:"status"`
}

func (r *rig) plans() []planObject {
	r.t.Helper()
	var list struct{ Items []planObject }
	r.getOurs("rebalanceplans", &list)
	return list.Items
}

// awaitPlan waits for a plan with a phase and a progress. An empty name stands for any.
func (r *rig) awaitPlan(name, phase, progress string) (found planObject) {
	r.t.Helper()
	sandbox.Await(r.t, fmt.Sprintf("the plan %q to be %s at %s", name, phase, progress), func() bool {
		return slices.ContainsFunc(r.plans(), func(p planObject) bool {
			found = p
			return (name == "" || name == p.Metadata.Name) && p.Status.Phase == phase && p.Status.Progress == progress
		})
	})
	return found
}

func patchPlan(name, patch string) []string {
	return []string{"patch", "rebalanceplan", name, "--type=merge", "-p", patch}
}
