package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source"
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
	{name: "host-ports", pods: 14, asked: 8, usual: []trait{withHostPort}},
	{name: "pod-affinity", pods: 14, asked: 14, usual: []trait{withPodAffinity}},
	// Pods without a term of their own are refused by the terms of others.
	{name: "anti-affinity", pods: 14, asked: 14, others: []trait{withAntiAffinity}, rarity: 2},
	{name: "spread", pods: 40, asked: 14, usual: []trait{withSpread}},
	{
		name: "spread-inclusion", pods: 40, asked: 30, tainted: true,
		usual: []trait{withSpread}, others: []trait{withSelector, withNodeAffinity, withTolerations}, rarity: 3,
	},
	{name: "everything", pods: 20, asked: 20, tainted: true, rarity: 6, others: []trait{
		withRequests, withGPUs, withHugepages, withSelector, withTolerations, withNodeAffinity,
		withVolume, withHostPort, withPodAffinity, withAntiAffinity, withSpread,
	}},
}

func (th theme) draft(random *rand.Rand) *draft {
	d := &draft{Rand: random, name: th.name}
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

func TestFitAgreesWithTheScheduler(t *testing.T) {
	t.Parallel()
	sb := sandbox.New(t, sandbox.Cluster{}, sandbox.Options{NoKubeVirt: true})
	for _, name := range namespaces {
		_, err := sb.Kube.CoreV1().Namespaces().Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		must(t, err)
	}
	var allYes, allNo int
	for i, th := range themes {
		d := th.draft(rand.New(rand.NewPCG(*fitSeed, uint64(i))))
		d.install(t, sb)
		yes, no := compareWithScheduler(t, sb, d, d.pods[:th.asked])
		t.Logf("%-18s agreed on %3d that fit and %3d that do not", th.name, yes, no)
		if yes == 0 || no == 0 {
			t.Errorf("%s proves little without both answers", th.name)
		}
		allYes, allNo = allYes+yes, allNo+no
		empty(t, sb)
	}
	t.Logf("in all: agreed on %d pairs, %d that fit and %d that do not", allYes+allNo, allYes, allNo)
	if allYes < 250 || allNo < 250 {
		t.Error("want at least 250 of each")
	}
}

// compareWithScheduler counts the pairs on which both say yes, and those on which both say no.
func compareWithScheduler(t *testing.T, sb *sandbox.Sandbox, d *draft, pods []*corev1.Pod) (yes, no int) {
	t.Helper()
	snapshot := snapshotOf(t, sb)
	checker := fit.New(ledger.New(snapshot), policy.Base())
	scheduler := newOracle(t, sb.Kube, d.name+"-gate")
	var nodes []string
	for _, host := range d.hosts {
		nodes = append(nodes, host.Name)
	}
	for _, pod := range pods {
		workload := snapshot.Workloads[slices.IndexFunc(snapshot.Workloads, func(w *cluster.Workload) bool { return w.Name == pod.Name })]
		complaints := scheduler.verdicts(pod, nodes)
		for _, node := range nodes {
			refusal := checker.Schedulable(workload, snapshot.Node(node))
			switch complaint, refused := complaints[node]; {
			case refused != refusal.Refused():
				text, _ := yaml.Marshal(pod)
				t.Errorf("%s on %s %v %v:\nthe scheduler refuses: %t %s\nfit refuses: %t %s\n%s", pod.Name, node,
					d.hosts[slices.Index(nodes, node)].Labels, d.hosts[slices.Index(nodes, node)].Zone, refused, complaint, refusal.Refused(), refusal, text)
			case refused:
				no++
			default:
				yes++
			}
		}
	}
	return yes, no
}

// snapshotOf reads as the program does, so a field that reading drops shows as a disagreement.
func snapshotOf(t *testing.T, sb *sandbox.Sandbox) *cluster.Snapshot {
	t.Helper()
	clients, err := source.NewClients(sb.ControlPlane.Config(controlplane.Program))
	must(t, err)
	objects, _, err := source.NewLive(clients).Objects(t.Context())
	must(t, err)
	return cluster.Build(cluster.Input{Now: time.Now(), Objects: objects})
}

func (d *draft) install(t *testing.T, sb *sandbox.Sandbox) {
	t.Helper()
	for _, volume := range d.volumes {
		installVolume(t, sb, volume)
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

// installVolume makes the volume and its claim bound from the start, since the binder can take 15 seconds.
func installVolume(t *testing.T, sb *sandbox.Sandbox, volume *corev1.PersistentVolume) {
	t.Helper()
	_, err := sb.Kube.CoreV1().PersistentVolumes().Create(t.Context(), volume, metav1.CreateOptions{})
	must(t, err)
	_, err = sb.Kube.CoreV1().PersistentVolumeClaims(volume.Spec.ClaimRef.Namespace).Create(t.Context(), &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: volume.Spec.ClaimRef.Name, Annotations: map[string]string{"pv.kubernetes.io/bind-completed": "yes"}},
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
