package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
)

const softTopology = `apiVersion: operator.openshift.io/v1
kind: KubeDescheduler
metadata: {name: cluster, namespace: openshift-kube-descheduler-operator}
spec: {mode: Automatic, deschedulingIntervalSeconds: 60, profiles: [SoftTopologyAndDuplicates]}
`

// balanceUnder runs until balanced, with one config and no other, and returns the moves made.
func (r *rig) balanceUnder(file string) []move {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), runLimit)
	defer cancel()
	p := &run{rig: r, cmd: exec.CommandContext(ctx, binary, "rebalance", "--until-balanced", "--config", file, "-o", "json")}
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = append(r.Env(), "HOME="+r.Dir), &p.stdout, &p.stderr
	must(r.t, p.cmd.Start())
	defer func() { r.t.Logf("under %s:\n%s", file, &p.stderr) }()
	return p.finish(0).Moves
}

func prefersToBeApart(pod *corev1.PodTemplateSpec) {
	pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{{Weight: 100, PodAffinityTerm: corev1.PodAffinityTerm{
			TopologyKey:   corev1.LabelHostname,
			LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{sandbox.AppLabel: pod.Labels[sandbox.AppLabel]}},
		}}},
	}}
}

func TestPoliciesOfAManagementCluster(t *testing.T) {
	t.Parallel()
	role := map[string]string{"role": "ingress"}
	router := sandbox.Deployment{Namespace: "apps", Name: "router", Hosts: []string{"host-01"}, Mutate: func(pod *corev1.PodTemplateSpec) { pod.Spec.NodeSelector = role }}
	cluster := sandbox.Cluster{Hosts: sandbox.Hosts(3), Deployments: []sandbox.Deployment{router}}
	cluster.Hosts[0].Labels = role
	r := newRig(t, cluster, sandbox.Options{NoKubeVirt: true})
	r.checkPodFollowsItsLabel(router)
	r.checkReplicasArePulledApart()
	r.checkEvents()
	r.checkPodRemovals()
	r.checkTaintsGone()
}

func (r *rig) checkPodFollowsItsLabel(router sandbox.Deployment) {
	const file = "../examples/management-cluster-policy.yaml"
	label := func(host, value string) {
		patch := []byte(`{"metadata": {"labels": {"role": ` + value + `}}}`)
		_, err := r.Kube.CoreV1().Nodes().Patch(r.t.Context(), host, types.MergePatchType, patch, metav1.PatchOptions{})
		must(r.t, err)
	}
	label("host-01", "null")
	if moves := r.balanceUnder(file); len(moves) > 0 {
		r.t.Fatalf("no node has the label, yet there were moves: %+v", moves)
	}
	label("host-03", `"ingress"`)
	moves := r.balanceUnder(file)
	if len(moves) != 1 || moves[0].Action != "Evict" || moves[0].Goal != "Rules" || moves[0].To != "host-03" {
		r.t.Errorf("want one eviction to host-03 for Rules, got %+v", moves)
	}
	if host := r.awaitReplicas(router)[0].Spec.NodeName; host != "host-03" {
		r.t.Errorf("the router runs on %s, want host-03", host)
	}
}

func (r *rig) checkReplicasArePulledApart() {
	// No budget holds the second eviction back.
	api := sandbox.Deployment{Namespace: "apps", Name: "api", Hosts: slices.Repeat([]string{"host-02"}, 3), Mutate: prefersToBeApart}
	must(r.t, r.Add(r.t.Context(), sandbox.Cluster{Deployments: []sandbox.Deployment{api}}))
	for _, pod := range r.awaitReplicas(api) {
		r.startPods[types.NamespacedName{Namespace: pod.Namespace, Name: pod.Name}] = pod
	}
	file := filepath.Join(r.t.TempDir(), "soft-topology.yaml")
	must(r.t, os.WriteFile(file, []byte(softTopology), 0o600))

	began := time.Now()
	if moves := r.balanceUnder(file); len(moves) != 2 {
		r.t.Fatalf("want two evictions, got %+v", moves)
	}
	hosts := map[string]bool{}
	for _, pod := range r.awaitReplicas(api) {
		hosts[pod.Spec.NodeName] = true
	}
	if len(hosts) != 3 {
		r.t.Errorf("the replicas are on %v, want three hosts", hosts)
	}
	r.checkOneAtATime(began)
	if moves := r.balanceUnder(file); len(moves) > 0 {
		r.t.Errorf("a second run moved: %+v", moves)
	}
}

// checkOneAtATime wants the audit log to show a replacement started between any two evictions.
func (r *rig) checkOneAtATime(since time.Time) {
	r.t.Helper()
	requests, err := r.ControlPlane.Audit(controlplane.Kubelet)
	must(r.t, err)
	evictions := slices.DeleteFunc(r.writes(since), func(q controlplane.Request) bool { return !q.RemovesPod() })
	for i, next := range evictions[1:] {
		started := slices.ContainsFunc(requests, func(q controlplane.Request) bool {
			_, old := r.startPods[types.NamespacedName{Namespace: q.Namespace, Name: q.Name}]
			return q.IsWrite() && q.Resource == "pods" && q.Subresource == "status" && !old && q.Time.After(evictions[i].Time) && q.Time.Before(next.Time)
		})
		if !started {
			r.t.Errorf("%s was evicted before the replacement of %s was Ready", next.Name, evictions[i].Name)
		}
	}
}

func TestUntidySeriesGiveTheSamePlan(t *testing.T) {
	t.Parallel()
	cluster := sandbox.Cluster{Hosts: sandbox.Hosts(3)}
	for name, cores := range map[string]float64{"small": 1, "large": 7} {
		cluster.VMs = append(cluster.VMs, sandbox.VM{Name: name, Host: "host-01", Cores: 16, Use: sandbox.Use{CPU: cores}})
	}
	cluster.Hosts[0].Background.CPU, cluster.Hosts[1].Background.CPU, cluster.Hosts[2].Background.CPU = 10, 4, 8
	clean := newRig(t, cluster, sandbox.Options{}).readOnly("plan")
	if len(clean.Moves) == 0 {
		t.Fatal("the plan is empty")
	}
	untidy := newRig(t, cluster, sandbox.Options{Metrics: sandbox.MetricsOptions{InstanceIsAddress: true, TwoReplicas: true}})
	if diff := cmp.Diff(clean, untidy.readOnly("plan"), sameMoves); diff != "" {
		t.Errorf("(-clean +untidy):\n%s", diff)
	}
}
