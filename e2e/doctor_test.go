package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
)

func TestDoctor(t *testing.T) {
	t.Parallel()
	r := newRig(t, sandbox.Cluster{Hosts: []sandbox.Host{{Name: "a"}, {Name: "b"}}, VMs: []sandbox.VM{
		{Name: "web", Host: "a", Use: sandbox.Use{CPU: 1, DirtyRate: sandbox.MiB}},
		{Name: "local", Host: "b", Use: sandbox.Use{CPU: 1}, NotMigratable: true},
	}}, sandbox.Options{})
	began := time.Now()

	if got := r.diagnose(0); !slices.Equal(got, []string{"state Warning ", "migratable Warning default/local"}) {
		t.Errorf("an administrator is told %q", got)
	}
	for _, write := range r.writes(began) {
		if write.Resource != "selfsubjectaccessreviews" {
			t.Errorf("doctor wrote: %v", write)
		}
	}

	got := r.diagnose(1, "--kubeconfig", r.ControlPlane.Kubeconfig(controlplane.Nobody))
	for _, want := range []string{"cluster Failed", "rights Failed list nodes", "rights Failed get pods,create pods/eviction", "kubevirt Skipped"} {
		if !slices.ContainsFunc(got, func(finding string) bool { return strings.HasPrefix(finding, want) }) {
			t.Errorf("a user without rights is not told %q, but %q", want, got)
		}
	}
}

// diagnose returns the findings that are not OK.
func (r *rig) diagnose(exitCode int, args ...string) (found []string) {
	r.t.Helper()
	p := r.start(append([]string{"doctor"}, args...)...)
	if err := p.cmd.Wait(); p.cmd.ProcessState.ExitCode() != exitCode {
		r.t.Fatalf("want exit code %d, got %v", exitCode, err)
	}
	var doc struct {
		Kind     string
		Findings []struct {
			Check, Status string
			Objects       []string
		}
	}
	if err := json.Unmarshal(p.stdout.Bytes(), &doc); err != nil || doc.Kind != "Diagnosis" {
		r.t.Fatalf("standard output is not a Diagnosis (%v)", err)
	}
	for _, f := range doc.Findings {
		if f.Status != "OK" {
			found = append(found, f.Check+" "+f.Status+" "+strings.Join(f.Objects, ","))
		}
	}
	return found
}
