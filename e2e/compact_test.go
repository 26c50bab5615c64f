package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
)

const (
	compactingTaint = "virt-rebalancer.io/compacting"
	compactPolicy   = `apiVersion: virt-rebalancer.io/v1alpha1
kind: RebalancePolicy
mode: Automatic
goals:
  compact: {underusedPercent: {cpu: 30, memory: 30}}
`
)

// addZonalClaim makes a claim in the namespace default, bound to a volume that only the zone can reach.
func addZonalClaim(t *testing.T, sb *sandbox.Sandbox, name, zone string) {
	t.Helper()
	size := corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Gi")}
	modes := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	inZone := corev1.NodeSelectorRequirement{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{zone}}
	_, err := sb.Kube.CoreV1().PersistentVolumes().Create(t.Context(), &corev1.PersistentVolume{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: corev1.PersistentVolumeSpec{
			Capacity: size, AccessModes: modes,
			PersistentVolumeSource: corev1.PersistentVolumeSource{CSI: &corev1.CSIPersistentVolumeSource{Driver: "disk.example.test", VolumeHandle: name}},
			NodeAffinity: &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
				NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{inZone}}},
			}},
		},
	}, metav1.CreateOptions{})
	must(t, err)
	_, err = sb.Kube.CoreV1().PersistentVolumeClaims("default").Create(t.Context(), &corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec:       corev1.PersistentVolumeClaimSpec{AccessModes: modes, VolumeName: name, Resources: corev1.VolumeResourceRequirements{Requests: size}},
	}, metav1.CreateOptions{})
	must(t, err)
}

// Each of eight 256 GiB hosts has a VM of 40 GiB, so a host holds six. Five are bound to zone a and
// three to zone b: the fewest hosts are one in each. Without the zones, six VMs could share a host.
func quietZones(t *testing.T) (r *rig, zones map[string]string) {
	t.Helper()
	hosts, zones := sandbox.Hosts(8), map[string]string{}
	for i := range hosts {
		hosts[i].Zone = string("aaaaabbb"[i])
		zones[hosts[i].Name] = hosts[i].Zone
	}
	r = newRig(t, sandbox.Cluster{Hosts: hosts}, sandbox.Options{})
	content := sandbox.Cluster{Deployments: []sandbox.Deployment{{Name: "web", Hosts: []string{"host-02", "host-04", "host-07"}}}}
	for i, host := range hosts {
		name := fmt.Sprintf("vm-%d", i)
		addZonalClaim(t, r.Sandbox, name, host.Zone)
		content.VMs = append(content.VMs, sandbox.VM{
			Name: name, Host: host.Name, Memory: 40 * sandbox.GiB, Use: sandbox.Use{CPU: 1},
			Mutate: func(vmi *virtv1.VirtualMachineInstance) {
				claim := &virtv1.PersistentVolumeClaimVolumeSource{}
				claim.ClaimName = name
				vmi.Spec.Volumes = append(vmi.Spec.Volumes, virtv1.Volume{Name: "data", VolumeSource: virtv1.VolumeSource{PersistentVolumeClaim: claim}})
			},
		})
	}
	must(t, r.Add(t.Context(), content))
	must(t, r.Metrics.Settle(t.Context()))
	r.noteStart()
	return r, zones
}

func TestCompactionEndsOnTheFewestHosts(t *testing.T) {
	t.Parallel()
	r, zones := quietZones(t)
	r.usePolicy(compactPolicy)

	preview := r.start("plan")
	preview.wait(0)
	canGo := preview.emptying().Emptied
	if len(canGo) != 6 {
		t.Fatalf("want six hosts that can go, got %v", canGo)
	}
	acted := r.start("rebalance", "--until-balanced")
	acted.finish(0)
	r.checkPromises()
	if diff := cmp.Diff(canGo, acted.emptying().Emptied); diff != "" {
		t.Errorf("emptied (-plan +run):\n%s", diff)
	}

	writes := r.writes(time.Time{})
	beforeMoves := writes[:slices.IndexFunc(writes, startsMove)]
	for _, host := range canGo {
		written := slices.ContainsFunc(beforeMoves, func(q controlplane.Request) bool { return q.Resource == "nodes" && q.Name == host })
		if !written || !r.Taints.Carried(host, compactingTaint) {
			t.Errorf("%s was not marked before the first move", host)
		}
	}
	var used []string
	for host, pods := range r.podsByHost() {
		if pods = slices.DeleteFunc(pods, func(p corev1.Pod) bool { return p.DeletionTimestamp != nil }); len(pods) > 0 {
			used = append(used, zones[host])
		}
		for _, pod := range pods {
			if pod.Status.Phase != corev1.PodRunning {
				t.Errorf("%s is %s", pod.Name, pod.Status.Phase)
			}
		}
	}
	if slices.Sort(used); !slices.Equal(used, []string{"a", "b"}) {
		t.Errorf("want one host in use in each zone, got hosts in %q", used)
	}
	if moves := r.readOnly("plan").Moves; len(moves) > 0 {
		t.Errorf("after compaction the plan has: %+v", moves)
	}
}

func TestControllerCompactsAndLetsADrainWork(t *testing.T) {
	t.Parallel()
	s := newSite(t, sandbox.Cluster{Hosts: sandbox.Hosts(2), VMs: []sandbox.VM{
		{Name: "lone", Host: "host-01"}, {Name: "first", Host: "host-02"}, {Name: "second", Host: "host-02"},
	}})
	s.config = filepath.Join(t.TempDir(), "compact.yaml")
	must(t, os.WriteFile(s.config, []byte(compactPolicy), 0o600))
	marked := func(host string) bool {
		return slices.ContainsFunc(s.taints()[host], func(t corev1.Taint) bool { return t.Key == compactingTaint })
	}
	// The installed replicas would keep their hosts. The controller under test runs outside the cluster.
	s.kubectl("scale", "deployment", ourName, "-n", ourName, "--replicas=0")
	sandbox.Await(t, "only the VMs' pods to be left", func() bool { return len(s.Pods()) == len(s.startHosts) })
	preview := s.start("plan")
	if preview.wait(0); !slices.Equal(preview.emptying().Emptied, []string{"host-01"}) {
		t.Fatal("want the plan to empty host-01")
	}
	c := s.startController("--config", s.config, "--descheduling-interval", "1s")
	c.await("the quieter host to be empty", func() bool { return len(s.podsByHost()["host-01"]) == 0 })
	requests := s.requests(time.Time{})
	if !marked("host-01") || marked("host-02") || slices.IndexFunc(requests, writesNode) > slices.IndexFunc(requests, startsMove) {
		t.Errorf("want host-01 alone to be marked, before the move; got %v", s.taints())
	}

	must(t, os.WriteFile(s.config, []byte(strings.Replace(compactPolicy, "compact: {underusedPercent: {cpu: 30, memory: 30}}", "duplicates: [{}]", 1)), 0o600))
	c.await("the mark to go with the goal", func() bool { return !marked("host-01") })

	s.start("drain", "host-02").wait(0)
	s.checkDrained("host-02", 0)
	s.checkNoVMStopped()
	c.stop()
}
