package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
)

func TestASnapshotGivesTheLivePlanAndHoldsNoSecret(t *testing.T) {
	t.Parallel()
	const secret = "planted-hunter2"
	pool := sandbox.NodePool{Cluster: "acme", Hosts: []string{"rack-a", "rack-a", "rack-a"}, Each: sandbox.VM{
		Mutate: func(vmi *virtv1.VirtualMachineInstance) {
			vmi.Annotations["kubevirt.io/note"], vmi.Annotations["note"] = secret, secret
			vmi.Spec.Volumes = append(vmi.Spec.Volumes, virtv1.Volume{
				Name: "init", VolumeSource: virtv1.VolumeSource{CloudInitNoCloud: &virtv1.CloudInitNoCloudSource{UserData: secret}},
			})
		},
	}}
	web := sandbox.Deployment{Name: "acme-web", Hosts: []string{"rack-b"}, Mutate: func(pod *corev1.PodTemplateSpec) {
		c := &pod.Spec.Containers[0]
		c.Command, c.Args, c.Env = []string{secret}, []string{secret}, []corev1.EnvVar{{Name: "TOKEN", Value: secret}}
	}}
	hosts := []sandbox.Host{{Name: "rack-a"}, {Name: "rack-b"}, {Name: "rack-c"}}
	r := newRig(t, sandbox.Cluster{Hosts: hosts, VMs: pool.VMs(), Deployments: []sandbox.Deployment{web}}, frozen)
	live := r.readOnly("plan")
	if len(live.Moves) == 0 {
		t.Fatal("the live plan is empty")
	}

	plain, text := r.snapshot()
	if strings.Contains(text, secret) || !strings.Contains(text, `"short"`) || !strings.Contains(text, `"long"`) {
		t.Error("want both windows' readings, and no secret")
	}
	if diff := cmp.Diff(live, r.start("plan", "--snapshot", plain).wait(0)); diff != "" {
		t.Errorf("the plan (-live +saved):\n%s", diff)
	}

	hidden, text := r.snapshot("--anonymize")
	for _, word := range []string{"hunter2", "acme", "rack-"} {
		if strings.Contains(text, word) {
			t.Errorf("the anonymized snapshot holds %q", word)
		}
	}
	if diff := cmp.Diff(ranked(live.Moves), ranked(r.start("plan", "--snapshot", hidden).wait(0).Moves)); diff != "" {
		t.Errorf("the moves (-live +anonymized):\n%s", diff)
	}
}

// snapshot saves the cluster, which must take no write.
func (r *rig) snapshot(args ...string) (path, text string) {
	r.t.Helper()
	path, began := filepath.Join(r.t.TempDir(), "cluster.json"), time.Now()
	cmd := exec.CommandContext(r.t.Context(), binary, append([]string{"snapshot", path, "--config", r.config}, args...)...)
	cmd.Env = append(r.Env(), "HOME="+r.Dir)
	if out, err := cmd.CombinedOutput(); err != nil || strings.Contains(string(out), "other moves") {
		r.t.Fatalf("snapshot: %v\n%s", err, out)
	}
	if writes := r.writes(began); len(writes) > 0 {
		r.t.Errorf("snapshot wrote: %v", writes)
	}
	data, err := os.ReadFile(path)
	must(r.t, err)
	return path, string(data)
}

// ranked gives each move's wave, and its names by their place in sort order.
func ranked(moves []move) (ranks [][]int) {
	var names []string
	for _, m := range moves {
		names = append(names, m.Namespace, m.Name, m.From, m.To)
	}
	slices.Sort(names)
	rank := func(name string) int { return slices.Index(names, name) }
	for _, m := range moves {
		ranks = append(ranks, []int{m.Wave, rank(m.Namespace), rank(m.Name), rank(m.From), rank(m.To)})
	}
	return ranks
}
