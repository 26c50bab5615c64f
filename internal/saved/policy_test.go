package saved_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/pause"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/saved"
)

func rebalancePolicy(keys string) config.File {
	return config.File{Name: "the cluster", Data: []byte(`{"apiVersion": "virt-rebalancer.io/v1alpha1", "kind": "RebalancePolicy", "metadata": {"name": "cluster"}, ` + keys + `}`)}
}

func TestTheRebalancePolicyIsKeptWithoutSecretsOrNames(t *testing.T) {
	own := rebalancePolicy(`"prometheus": {"url": "https://me:hunter2@acme.example", "headers": {"X-Key": "hunter2"}},
		"cooldown": {"base": "10m"}, "hostGroups": [{"name": "acme", "max": "unlimited"}], "namespaces": {"include": []},
		"goals": {"taints": [{"exclude": ["acme.com/x=acme"]}], "load": {"query": "up{job=\"acme\"}"}},
		"workloadRules": [{"name": "acme-licence", "namespaces": {"include": ["ac*"]}, "workloadSelector": "acme.com/db in (acme,other),!acme",
			"nodeSelector": "acme.com/cores>8", "mode": "Manual", "schedule": {"timeZone": "Europe/Paris", "windows": [{"from": "00:00", "to": "24:00"}]}}]`)
	in := f.Input(f.Nodes("a", "b"), f.Node("c").Label("acme.com/cores", "16"), f.VM("db").In("acme").Label("acme.com/db", "acme").On("a"))
	for _, files := range [][]config.File{{own}, {kubeDescheduler(`{"profiles": ["KubeVirtRelieveAndMigrate"]}`), own}} {
		file := saved.New(in)
		must(0, file.SetPolicy(files...))
		want := planOf(in, readPolicy(t, files...))
		if len(want.Moves) != 1 || want.Moves[0].Rule == "" {
			t.Fatalf("want the rule's move, got %v", want.Moves)
		}
		file = reread(t, file)
		if diff := cmp.Diff(want.Moves, planOf(file.Input(), readPolicy(t, must(file.Policy())...)).Moves); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
		checkAnonymized(t, file, want)
		hidden, _ := file.Anonymize(policy.Namespaces{})
		if text := encode(t, hidden); strings.Contains(encode(t, file), "hunter2") || strings.Contains(text, "acme") {
			t.Errorf("a secret or a name is kept: %s", text)
		}
	}
}

func TestAnInvalidRebalancePolicyIsNotKept(t *testing.T) {
	file := saved.New(demo(t))
	if err := file.SetPolicy(rebalancePolicy(`"monitoring": {"url": "https://me:hunter2@x"}`)); err == nil || strings.Contains(encode(t, file), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestAPauseIsKept(t *testing.T) {
	in := f.Input(f.Nodes("a", "b"), f.VM("one").On("a").Pool("p"), f.VM("two").On("a").Pool("p"))
	system := &corev1.Namespace{}
	system.Name, system.Annotations = pause.Namespace, map[string]string{
		pause.Annotation: "acme's audit", pause.ByAnnotation: "acme", pause.SinceAnnotation: "acme", pause.UntilAnnotation: "2999-01-01T00:00:00Z",
	}
	in.Objects.Namespaces = append(in.Objects.Namespaces, system)
	file := reread(t, saved.New(in))
	if diff := cmp.Diff(pause.In(in.Objects.Namespaces, in.Now), pause.In(file.Objects.Namespaces, in.Now)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	checkAnonymized(t, file, planOf(in, policy.Default()))
	if hidden, _ := file.Anonymize(policy.Namespaces{}); strings.Contains(encode(t, hidden), "acme") || pause.In(hidden.Objects.Namespaces, in.Now) == nil {
		t.Error("want the pause, and none of its text")
	}
}
