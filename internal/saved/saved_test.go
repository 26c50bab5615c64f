package saved_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/reading"
	"github.com/virt-rebalancer/virt-rebalancer/internal/saved"
	"github.com/virt-rebalancer/virt-rebalancer/internal/sim"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source/file"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func encode(t *testing.T, f *saved.File) string {
	t.Helper()
	var text bytes.Buffer
	if err := f.Write(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func reread(t *testing.T, f *saved.File) *saved.File {
	t.Helper()
	return must(file.NewFiles("-", strings.NewReader(encode(t, f))).Saved(t.Context()))
}

func planOf(in usage.Input, p policy.Policy) *plan.Plan { return plan.Make(usage.Build(in), p) }

func same(name string) string { return name }

// decisions are a plan without its prose.
func decisions(p *plan.Plan, alias func(string) string) (lines []string) {
	for _, m := range p.Moves {
		lines = append(lines, fmt.Sprintln(m.Wave, m.Action, m.Goal, alias(m.Namespace), alias(m.Name), alias(m.From), alias(m.To)))
	}
	for _, b := range p.Blocked {
		lines = append(lines, fmt.Sprintln(b.Goal, b.Reason, alias(b.Namespace), alias(b.Name), alias(b.Node)))
	}
	for _, n := range p.Nodes {
		lines = append(lines, fmt.Sprintln(alias(n.Name), n.Class, n.LoadBefore, n.LoadAfter))
	}
	for _, change := range p.Taints {
		lines = append(lines, fmt.Sprintln(alias(change.Node), change.Add, change.Remove))
	}
	return lines
}

func kubeDescheduler(spec string) config.File {
	return config.File{Name: "the cluster", Data: []byte(`{"apiVersion": "operator.openshift.io/v1", "kind": "KubeDescheduler",
		"metadata": {"name": "cluster", "namespace": "openshift-kube-descheduler-operator"}, "spec": ` + spec + `}`)}
}

func readPolicy(t *testing.T, files ...config.File) policy.Policy {
	t.Helper()
	p, _, err := config.Read(files...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// checkAnonymized plans under the file's own KubeDescheduler, as --snapshot would.
func checkAnonymized(t *testing.T, file *saved.File, want *plan.Plan) {
	t.Helper()
	hidden, alias := file.Anonymize(policy.Namespaces{})
	hidden = reread(t, hidden)
	got := planOf(hidden.Input(), readPolicy(t, must(hidden.Policy())...))
	if diff := cmp.Diff(decisions(want, alias), decisions(got, same)); diff != "" {
		t.Errorf("anonymized (-want +got):\n%s", diff)
	}
}

func TestEveryStoryPlansAlikeFromItsFile(t *testing.T) {
	paths := must(filepath.Glob("../sim/testdata/*.yaml"))
	if len(paths) == 0 {
		t.Fatal("no stories")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) { playStory(t, path) })
	}
}

func playStory(t *testing.T, path string) {
	t.Parallel()
	var story struct {
		sim.Spec
		Config   json.RawMessage   `json:"config"`
		Policies []json.RawMessage `json:"policies"`
	}
	if err := yaml.Unmarshal(must(os.ReadFile(path)), &story); err != nil {
		t.Fatal(err)
	}
	var files []config.File
	if story.Config != nil {
		files = append(files, kubeDescheduler(string(story.Config)))
	}
	for _, data := range story.Policies {
		files = append(files, config.File{Name: path, Data: data})
	}
	world := must(sim.New(story.Spec))
	c := world.Cycle(readPolicy(t, files...))
	// The later cycles see moves under way, and then past ones.
	for _, pause := range []time.Duration{5 * time.Second, 3 * time.Minute, 0} {
		state, p := must(c.Once(t.Context(), cycle.Balance{})).State, c.Policy
		in := usage.Input{Input: state.Input, Readings: state.Readings}
		want, file := planOf(in, p), saved.New(in)
		kept := keepPolicies(file, files)
		got := planOf(reread(t, file).Input(), p)
		if diff := cmp.Diff(string(must(yaml.Marshal(want))), string(must(yaml.Marshal(got)))); diff != "" {
			t.Errorf("after %s (-want +got):\n%s", world.Elapsed(), diff)
		}
		if kept {
			checkAnonymized(t, file, want)
		}
		must(0, world.Sleep(t.Context(), pause))
	}
}

// keepPolicies keeps those that a cluster could hold, and reports whether that is all of them.
func keepPolicies(file *saved.File, files []config.File) bool {
	var kinds []string
	for _, f := range files {
		var object struct{ Kind string }
		must(0, json.Unmarshal(f.Data, &object))
		kinds = append(kinds, object.Kind)
	}
	switch strings.Join(kinds, " ") {
	case "", "KubeDescheduler", "RebalancePolicy", "KubeDescheduler RebalancePolicy":
		return must(true, file.SetPolicy(files...))
	}
	return false
}

func demo(t *testing.T) usage.Input {
	t.Helper()
	world := must(sim.Demo())
	return usage.Input{
		Input:    cluster.Input{Now: world.Now(), Objects: must(world.Objects(t.Context()))},
		Readings: must(world.Readings(t.Context(), world.Now(), nil, policy.Default())),
	}
}

func TestWhatAPendingVMWaitsForIsKept(t *testing.T) {
	waiting := func(change func(*fixture.PodBuilder)) fixture.Part {
		return fixture.VM("new").Size(2, "55Gi").Pending().WithLauncher(change)
	}
	for want, parts := range map[move.Reason]fixture.Parts{
		move.AwaitsAutoscaler: {
			waiting(func(b *fixture.PodBuilder) { b.Unschedulable(time.Minute) }),
			fixture.Node("c").Cordoned().With(func(n *corev1.Node) {
				n.Annotations = map[string]string{wellknown.ClusterAutoscalerPrefix + "last-updated": "now"}
			}),
		},
		"": {fixture.Volume("other"), waiting(func(b *fixture.PodBuilder) {
			b.Mounts("unbound").With(func(p *corev1.Pod) { p.Annotations = map[string]string{virtv1.EphemeralProvisioningObject: "true"} })
		})},
	} {
		in := fixture.Input(fixture.Nodes("a", "b"), fixture.VM("x").On("a").Size(2, "20Gi"), fixture.VM("y").On("b").Size(2, "20Gi"), parts)
		made := planOf(in, policy.Default())
		if lines := decisions(made, same); !strings.Contains(lines[0], "Pending "+string(want)) || (want == "") != (len(made.Moves) > 0) {
			t.Fatalf("want %q, got %q", want, lines)
		}
		hidden, alias := saved.New(in).Anonymize(policy.Namespaces{})
		if diff := cmp.Diff(decisions(made, alias), decisions(planOf(reread(t, hidden).Input(), policy.Default()), same)); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestNoSecretIsKept(t *testing.T) {
	const secret = "hunter2"
	in := demo(t)
	notes := map[string]string{"note": secret, "kubevirt.io/note": secret, "virt-rebalancer.io/reason": secret, wellknown.HoldAnnotation: secret}
	pod, vmi, node := in.Objects.Pods[0], in.Objects.VMIs[0], in.Objects.Nodes[0]
	pod.Annotations, vmi.Annotations, node.Annotations = notes, notes, notes
	pod.Spec.Containers = []corev1.Container{{Command: []string{secret}, Args: []string{secret}, Env: []corev1.EnvVar{{Name: "A", Value: secret}}}}
	pod.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{GitRepo: &corev1.GitRepoVolumeSource{Repository: secret}}}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{State: corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Message: secret}}}}
	vmi.Status.Conditions = []object.VMICondition{{Type: virtv1.VirtualMachineInstanceReady, Message: secret}}
	file := saved.New(in)
	must(0, file.SetPolicy(kubeDescheduler(`{"observedConfig": {"a": "hunter2"}, "unsupportedConfigOverrides": {"a": "hunter2"}}`)))
	if text := encode(t, file); strings.Contains(text, secret) || !strings.Contains(text, wellknown.HoldAnnotation) {
		t.Error("want the hold annotation, and no secret")
	}
}

func TestAliasesHideNamesAndKeepWhatTheyMean(t *testing.T) {
	in := demo(t)
	names := []string{
		"0", "9z", "a", "acme", "acme-prod", "acme.prod", "acmes", "dat", "data-x", "datum", "kube-public", "kube-system", "kubevirt",
		"openshift", "openshift-acme", "openshifty", "prod1", "prod2", "virt-acme", "zzz",
	}
	for _, name := range names {
		namespace := &corev1.Namespace{}
		namespace.Name, namespace.Labels = name, map[string]string{"acme.com/team": "acme", "node-role.kubernetes.io/acme": ""}
		in.Objects.Namespaces = append(in.Objects.Namespaces, namespace)
	}
	long := strings.Repeat("x", 64)
	in.Objects.VMIs[0].Name, in.Warnings = long, []string{"acme.com does not answer"}
	in.History = []move.Record{{Action: move.Evict, Namespace: "acme", Name: "acme", Owner: "ReplicaSet/acme", Result: move.Failed, Detail: "acme"}}
	own := kubeDescheduler(`{"profiles": ["KubeVirtRelieveAndMigrate"], "profileCustomizations": {
		"namespaces": {"excluded": ["prod*", "acme"]}, "devActualUtilizationProfile": "query:up{job=\"acme\"}"}}`)
	file := saved.New(in)
	must(0, file.SetPolicy(own))

	hidden, alias := file.Anonymize(policy.Namespaces{})
	text := encode(t, hidden)
	for _, name := range []string{"acme", "prod1", in.Objects.Nodes[0].Name, in.Objects.VMIs[1].Name} {
		if strings.Contains(text, name) {
			t.Errorf("%s is still there", name)
		}
	}
	before, after := readPolicy(t, own).Namespaces, readPolicy(t, must(hidden.Policy())...).Namespaces
	for i, name := range names {
		if before.Allows(name) != after.Allows(alias(name)) {
			t.Errorf("%s and its alias %s are not protected alike", name, alias(name))
		}
		if i > 0 && alias(names[i-1]) >= alias(name) {
			t.Errorf("%s became %s, which does not sort after %s", name, alias(name), alias(names[i-1]))
		}
	}
	if len(alias(long)) < len(long) {
		t.Errorf("a name too long to migrate became %s", alias(long))
	}
	if _, alias := file.Anonymize(policy.Namespaces{Exclude: []string{"prod*"}}); alias("prod1") != "prod1" || alias("acme") == "acme" {
		t.Errorf("with a config that lists prod*: got %s and %s", alias("prod1"), alias("acme"))
	}
}

func TestThePastIsKeptUnderAliases(t *testing.T) {
	in := demo(t)
	vmi, cores := in.Objects.VMIs[0], []float32{0.05, reading.Unseen, 4}
	pastOf := func(name func(string) string) *reading.Past {
		return &reading.Past{End: in.Now.UTC(), VMs: []reading.VMPast{{Namespace: name(vmi.Namespace), Name: name(vmi.Name), Cores: cores}}}
	}
	in.Readings.Past, in.Readings.Short.WorkloadsOn = pastOf(same), []string{vmi.Status.NodeName}
	hidden, alias := saved.New(in).Anonymize(policy.Namespaces{})
	read := must(file.NewFiles("-", strings.NewReader(encode(t, hidden))).Saved(t.Context()))
	if diff := cmp.Diff(pastOf(alias), read.Input().Readings.Past); diff != "" || alias(vmi.Name) == vmi.Name {
		t.Errorf("%s became %s (-want +got):\n%s", vmi.Name, alias(vmi.Name), diff)
	}
}

var update = flag.Bool("update", false, "rewrite the plan of the stored sample")

const sample = "testdata/v1alpha1.json"

func TestTheStoredSample(t *testing.T) {
	file := must(file.NewFiles(sample, nil).Saved(t.Context()))
	made := planOf(file.Input(), readPolicy(t, must(file.Policy())...))
	got := strings.Join(decisions(made, same), "")
	if *update {
		must(0, os.WriteFile("testdata/v1alpha1.plan", []byte(got), 0o600))
	}
	if diff := cmp.Diff(string(must(os.ReadFile("testdata/v1alpha1.plan"))), got); diff != "" || len(made.Moves) == 0 {
		t.Errorf("%d moves (-want +got):\n%s", len(made.Moves), diff)
	}
	if diff := cmp.Diff(fixture.JSONContent(t, string(must(os.ReadFile(sample)))), fixture.JSONContent(t, encode(t, file))); diff != "" {
		t.Errorf("it is not written as it was read (-want +got):\n%s", diff)
	}
}

func TestBadFilesAreRefused(t *testing.T) {
	good := string(must(os.ReadFile(sample)))
	for want, text := range map[string]string{
		"use the virt-rebalancer that wrote it": strings.Replace(good, "virt-rebalancer.io/v1alpha1", "virt-rebalancer.io/v2", 1),
		"taken is missing":                      strings.Replace(good, `"taken"`, `"took"`, 1),
		"has no metadata.name":                  strings.Replace(good, `"pods":[`, `"pods":[null,`, 1),
		"name it alone":                         good + `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}}`,
		"standard input":                        good[:len(good)/2],
	} {
		if _, err := file.NewFiles("-", strings.NewReader(text)).Saved(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestSaveIsWholeOrNothing(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "cluster.json")
	must(0, os.WriteFile(path, []byte("old"), 0o644))
	file := saved.New(demo(t))
	broken := *file
	broken.Taken = time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC) // JSON has no such year
	if broken.Save(path) == nil || file.Save(folder) == nil || string(must(os.ReadFile(path))) != "old" {
		t.Error("want two failures, and the old file")
	}
	must(0, file.Save(path))
	if mode := must(os.Stat(path)).Mode(); (mode != 0o600 && runtime.GOOS != "windows") || string(must(os.ReadFile(path))) != encode(t, file) {
		t.Errorf("want the whole file with mode 0600, got %s", mode)
	}
	if left := must(filepath.Glob(filepath.Join(folder, "*"))); !slices.Equal(left, []string{path}) {
		t.Errorf("the folder holds %v", left)
	}
}
