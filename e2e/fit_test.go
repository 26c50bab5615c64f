package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source/kube"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

var fitSeed = flag.Uint64("fit-seed", 1, "decides the clusters on which fit is compared with the scheduler")

const hostsPerDraft = 6

// theme is a kind of random cluster. Most have one subject, so that other refusals cannot hide a wrong answer.
type theme struct {
	name        string
	pods, asked int
	tainted     bool
	// Every pod has the usual traits, and each of the others by a chance of one in rarity.
	usual, others []trait
	rarity        int
}

var themes = []theme{
	{name: "requests", pods: 16, asked: 8, usual: []trait{withRequests}},
	{name: "extended-resources", pods: 8, asked: 5, usual: []trait{withGPUs}},
	{name: "hugepages", pods: 8, asked: 5, usual: []trait{withHugepages}},
	{name: "selectors", pods: 4, asked: 4, usual: []trait{withSelector}},
	{name: "taints", pods: 8, asked: 8, tainted: true, others: []trait{withTolerations, withTolerations}, rarity: 2},
	{name: "node-affinity", pods: 8, asked: 8, usual: []trait{withNodeAffinity}},
	{name: "volumes", pods: 8, asked: 8, usual: []trait{withVolume}},
	{name: "host-ports", pods: 16, asked: 8, usual: []trait{withHostPort}},
	{name: "pod-affinity", pods: 14, asked: 14, usual: []trait{withPodAffinity}},
	// Pods without a term of their own are refused by the terms of others.
	{name: "anti-affinity", pods: 14, asked: 14, others: []trait{withAntiAffinity}, rarity: 2},
	{name: "spread", pods: 40, asked: 14, usual: []trait{withSpread}},
	{name: "spread-domains", pods: 30, asked: 8, usual: []trait{withEvenSpread}},
	{name: "spread-selected", pods: 30, asked: 18, usual: []trait{withEvenSpread, withSelector}},
	{name: "spread-tainted", pods: 30, asked: 18, tainted: true, usual: []trait{withEvenSpread}, others: []trait{withTolerations}, rarity: 4},
	{name: "everything", pods: 20, asked: 20, tainted: true, rarity: 6, others: []trait{
		withRequests, withGPUs, withHugepages, withSelector, withTolerations, withNodeAffinity,
		withVolume, withHostPort, withPodAffinity, withAntiAffinity, withSpread,
	}},
}

func (th theme) draft(random *rand.Rand) *draft {
	d := &draft{Rand: random, name: th.name, volumes: map[*corev1.Pod]*corev1.PersistentVolume{}}
	for range hostsPerDraft {
		d.addHost(th.tainted)
	}
	for range th.pods {
		pod := d.addPod()
		for _, give := range th.usual {
			give(d, pod)
		}
		for _, give := range th.others {
			if d.oneIn(th.rarity) {
				give(d, pod)
			}
		}
	}
	return d
}

// details are easily left untested by chance. The clusters have to be such that overlooking any
// of them gives a wrong answer.
var details = map[string]func(*corev1.PodSpec){
	"init containers":    func(spec *corev1.PodSpec) { spec.InitContainers = nil },
	"tolerations":        func(spec *corev1.PodSpec) { spec.Tolerations = nil },
	"minDomains":         inSpread(func(c *corev1.TopologySpreadConstraint) { c.MinDomains = nil }),
	"nodeAffinityPolicy": inSpread(func(c *corev1.TopologySpreadConstraint) { c.NodeAffinityPolicy = nil }),
	"nodeTaintsPolicy":   inSpread(func(c *corev1.TopologySpreadConstraint) { c.NodeTaintsPolicy = nil }),
}

func inSpread(forget func(*corev1.TopologySpreadConstraint)) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) {
		for i := range spec.TopologySpreadConstraints {
			forget(&spec.TopologySpreadConstraints[i])
		}
	}
}

// verdict is the scheduler's answer for a pod on a node. Its complaint is empty if the pod fits.
type verdict struct{ pod, node, complaint string }

func TestFitAgreesWithTheScheduler(t *testing.T) {
	t.Parallel()
	sb := sandbox.New(t, sandbox.Cluster{}, sandbox.Options{NoKubeVirt: true})
	for _, name := range namespaces {
		_, err := sb.Kube.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		must(t, err)
	}
	var all []verdict
	decidedBy := map[string]int{}
	for i, th := range themes {
		d := th.draft(rand.New(rand.NewPCG(*fitSeed, uint64(i))))
		d.install(t, sb)
		objects, verdicts := read(t, sb), d.askScheduler(t, sb, th.asked)
		for _, disagreement := range disagreements(objects, verdicts) {
			t.Error(disagreement)
		}
		for detail, forget := range details {
			decidedBy[detail] += len(disagreements(without(objects, forget), verdicts))
		}
		checkBothAnswers(t, th.name, verdicts, 1)
		all = append(all, verdicts...)
		empty(t, sb)
	}
	checkBothAnswers(t, "in all", all, 250)
	t.Logf("pairs that turn on a detail: %v", decidedBy)
	for detail, pairs := range decidedBy {
		if pairs == 0 {
			t.Errorf("no answer turns on %s", detail)
		}
	}
}

func checkBothAnswers(t *testing.T, name string, verdicts []verdict, atLeast int) {
	t.Helper()
	yes := len(slices.DeleteFunc(slices.Clone(verdicts), func(v verdict) bool { return v.complaint != "" }))
	t.Logf("%-18s %3d pairs, of which %3d fit", name, len(verdicts), yes)
	if min(yes, len(verdicts)-yes) < atLeast {
		t.Errorf("%s: want each answer at least %d times", name, atLeast)
	}
}

// askScheduler tries the first few pods on every host, their own included.
func (d *draft) askScheduler(t *testing.T, sb *sandbox.Sandbox, pods int) (verdicts []verdict) {
	t.Helper()
	scheduler := newOracle(t, sb.Kube, d.name+"-gate")
	var nodes []string
	for _, host := range d.hosts {
		nodes = append(nodes, host.Name)
	}
	for _, pod := range d.pods[:pods] {
		verdicts = append(verdicts, scheduler.verdicts(pod, nodes)...)
	}
	return verdicts
}

func disagreements(objects object.Lists, verdicts []verdict) (found []string) {
	snapshot := usage.Build(usage.Input{Input: cluster.Input{Now: time.Now(), Objects: objects}})
	checker := fit.New(ledger.New(snapshot), policy.Base())
	for _, v := range verdicts {
		workload := snapshot.Workloads[slices.IndexFunc(snapshot.Workloads, func(w *cluster.Workload) bool { return w.Name == v.pod })]
		if refusal := checker.Probe(workload).Schedulable(snapshot.Node(v.node)); refusal.Refused() != (v.complaint != "") {
			node := objects.Nodes[slices.IndexFunc(objects.Nodes, func(n *corev1.Node) bool { return n.Name == v.node })]
			pod, _ := json.Marshal(workload.Pod) // API objects always encode
			found = append(found, fmt.Sprintf("%s on %s:\nthe scheduler's complaint: %q\nfit's: %q %s\npod: %s\nnode: %v %v",
				v.pod, v.node, v.complaint, refusal.Reason, refusal.Detail(), pod, node.Labels, node.Spec.Taints))
		}
	}
	return found
}

func without(objects object.Lists, forget func(*corev1.PodSpec)) object.Lists {
	objects.Pods = slices.Clone(objects.Pods)
	for i, pod := range objects.Pods {
		obj := pod.Object().DeepCopy()
		forget(&obj.Spec)
		objects.Pods[i] = object.NewPod(obj)
	}
	return objects
}

// read reads as the program does, so a field that reading drops shows as a disagreement.
func read(t *testing.T, sb *sandbox.Sandbox) object.Lists {
	t.Helper()
	clients, err := kube.NewClients(sb.ControlPlane.Config(controlplane.Program))
	must(t, err)
	objects, _, err := kube.NewLive(clients).Objects(t.Context())
	must(t, err)
	return objects
}

func (d *draft) install(t *testing.T, sb *sandbox.Sandbox) {
	t.Helper()
	for pod, volume := range d.volumes {
		installVolume(t, sb, pod.Namespace, volume)
	}
	must(t, sb.Add(t.Context(), sandbox.Cluster{Hosts: d.hosts}))
	for _, pod := range d.pods {
		_, err := sb.Kube.CoreV1().Pods(pod.Namespace).Create(t.Context(), pod.DeepCopy(), metav1.CreateOptions{})
		must(t, err)
	}
	sandbox.Await(t, fmt.Sprint("the pods of ", d.name), func() bool {
		running := slices.DeleteFunc(sb.Pods(), func(pod *corev1.Pod) bool { return pod.Status.Phase != corev1.PodRunning })
		return len(running) == len(d.pods)
	})
}

// installVolume marks the claim as bound, which is all that the scheduler asks. The binder can
// take 15 seconds over each.
func installVolume(t *testing.T, sb *sandbox.Sandbox, namespace string, volume *corev1.PersistentVolume) {
	t.Helper()
	volumes := sb.Kube.CoreV1().PersistentVolumes()
	_, err := volumes.Create(t.Context(), volume, metav1.CreateOptions{})
	must(t, err)
	// The binder would call a claim lost if it did not know the volume yet.
	sandbox.Await(t, "the volume "+volume.Name, func() bool {
		got, err := volumes.Get(t.Context(), volume.Name, metav1.GetOptions{})
		return err == nil && got.Status.Phase == corev1.VolumeAvailable
	})
	_, err = sb.Kube.CoreV1().PersistentVolumeClaims(namespace).Create(t.Context(), &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: volume.Name, Annotations: map[string]string{"pv.kubernetes.io/bind-completed": "yes"}},
		Spec: corev1.PersistentVolumeClaimSpec{
			VolumeName: volume.Name, AccessModes: volume.Spec.AccessModes, Resources: corev1.VolumeResourceRequirements{Requests: volume.Spec.Capacity},
		},
	}, metav1.CreateOptions{})
	must(t, err)
}

func empty(t *testing.T, sb *sandbox.Sandbox) {
	t.Helper()
	for _, namespace := range append([]string{metav1.NamespaceSystem}, namespaces...) {
		must(t, sb.Kube.CoreV1().Pods(namespace).DeleteCollection(t.Context(), atOnce, metav1.ListOptions{}))
	}
	must(t, sb.Kube.CoreV1().Nodes().DeleteCollection(t.Context(), atOnce, metav1.ListOptions{}))
	sandbox.Await(t, "an empty cluster", func() bool { return len(sb.Pods()) == 0 })
}
