package cluster_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

func web() *fixture.PodBuilder { return fixture.Pod("web").On("a").App("web") }

func TestPodsThatCanNeverMove(t *testing.T) {
	const serves = "serves a VM"
	shared := func(mode corev1.PersistentVolumeAccessMode, other corev1.PodPhase) fixture.Part {
		return fixture.Parts{fixture.Volume("data").Access(mode), web().Mounts("data"), fixture.Pod("other").On("a").Mounts("data").Phase(other)}
	}
	for name, tc := range map[string]struct {
		part   fixture.Part
		reason move.Reason
		detail string
	}{
		"a replica":              {web(), "", ""},
		"launcher by label":      {web().Label(virtv1.AppLabel, "virt-launcher"), move.Protected, serves},
		"launcher by annotation": {web().Annotate(virtv1.DomainAnnotation, "db"), move.Protected, serves},
		"launcher by owner":      {web().OwnedBy("VirtualMachineInstance", "db"), move.Protected, serves},
		"hotplug":                {web().Label(virtv1.AppLabel, "hotplug-disk"), move.Protected, serves},
		"exporter":               {web().Label(virtv1.AppLabel, "virt-exporter"), move.Protected, serves},
		"CDI worker":             {web().Label("app", "containerized-data-importer"), move.Protected, serves},
		"owned by a claim":       {web().OwnedBy("PersistentVolumeClaim", "disk"), move.Protected, serves},
		"static":                 {web().Annotate(corev1.MirrorPodAnnotationKey, "x"), move.Protected, "static"},
		"bare":                   {web().Bare(), move.Protected, "no controller"},
		"daemon":                 {web().OwnedBy("DaemonSet", "agent"), move.Protected, "DaemonSet"},
		"resource claims": {
			web().With(func(p *corev1.Pod) { p.Spec.ResourceClaims = []corev1.PodResourceClaim{{Name: "gpu"}} }), move.Protected, "resource claims",
		},
		"a shared single-node volume": {shared(corev1.ReadWriteOnce, corev1.PodRunning), move.VolumeUnreachable, "data"},
		"shared with a finished pod":  {shared(corev1.ReadWriteOnce, corev1.PodSucceeded), "", ""},
		"a shared many-node volume":   {shared(corev1.ReadWriteMany, corev1.PodRunning), "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			checkRefusal(t, fixture.Workload(t, build(tc.part), "web").Unmovable, tc.reason, tc.detail)
		})
	}
}

func evicting(pod string) fixture.Part {
	return fixture.History(move.Record{Action: move.Evict, Name: pod, UID: fixture.UID(pod), Owner: "ReplicaSet/web", From: "a", To: "c"})
}

func TestWherePodsTakeRoom(t *testing.T) {
	type place struct {
		Nodes    string
		Occupied move.Reason
	}
	for name, tc := range map[string]struct {
		part fixture.Part
		want []place
	}{
		"running":                {web(), []place{{"a", ""}}},
		"terminating":            {web().Terminating(), []place{{"a", move.NotRunning}}},
		"nominated":              {web().Nominated("b"), []place{{"b", move.NotRunning}}},
		"being evicted":          {fixture.Parts{web(), evicting("web")}, []place{{"a c", move.Busy}}},
		"an awaited replacement": {fixture.Parts{web().Nominated(""), evicting("web-old")}, []place{{"c", move.NotRunning}}},
		"unscheduled":            {web().Nominated(""), nil},
		"finished":               {web().Phase(corev1.PodSucceeded), nil},
		"on a node that is gone": {web().On("gone"), nil},
	} {
		t.Run(name, func(t *testing.T) {
			var got []place
			for _, w := range build(tc.part).Workloads {
				got = append(got, place{nodeNames(w.Node, w.TargetNode), w.Busy.Reason})
			}
			check(t, "places", tc.want, got)
		})
	}
}

func TestVitalPods(t *testing.T) {
	twin := func() *fixture.PodBuilder { return fixture.Pod("twin").On("b").App("web").Hosted() }
	for name, tc := range map[string]struct {
		part fixture.Part
		want string
	}{
		"ordinary":                  {web(), ""},
		"hosted etcd":               {fixture.Parts{web().Hosted().Label("app", "etcd"), twin()}, "etcd"},
		"hosted etcd of two names":  {fixture.Parts{web().Hosted().Label("app", "etcd").Label("app.kubernetes.io/name", "store"), twin()}, "etcd"},
		"a user's etcd":             {web().Label("app", "etcd"), ""},
		"a single hosted replica":   {web().Hosted(), "only Ready replica"},
		"one of two":                {fixture.Parts{web().Hosted(), twin()}, ""},
		"its twin is not Ready":     {fixture.Parts{web().Hosted(), twin().NotReady()}, "only Ready replica"},
		"its twin is terminating":   {fixture.Parts{web().Hosted(), twin().Terminating()}, "only Ready replica"},
		"virt-controller":           {web().Label(virtv1.AppLabel, "virt-controller"), "KubeVirt"},
		"Prometheus":                {web().Label("app.kubernetes.io/name", "prometheus"), "Prometheus"},
		"Thanos":                    {web().Label("app.kubernetes.io/name", "thanos-query"), "Prometheus"},
		"in our namespace":          {web().In("virt-rebalancer"), "virt-rebalancer"},
		"ours, installed elsewhere": {web().Label("app.kubernetes.io/name", "virt-rebalancer"), "virt-rebalancer"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := fixture.Workload(t, build(tc.part), "web").Vital; !strings.Contains(got, tc.want) || (got == "") != (tc.want == "") {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestDisruptedFamilies(t *testing.T) {
	other := func(app string) *fixture.PodBuilder { return fixture.Pod("other").On("b").App(app).Hosted() }
	for name, tc := range map[string]struct {
		part         fixture.Part
		owner, plane string
	}{
		"all Ready":                    {other("web"), "", ""},
		"a replica is not Ready":       {other("web").NotReady(), "other", "other"},
		"a replica is unscheduled":     {other("web").Nominated(""), "other", "other"},
		"a replica is terminating":     {other("web").Terminating(), "other", "other"},
		"a replica has failed":         {other("web").Phase(corev1.PodFailed), "", ""},
		"another component":            {other("api").NotReady(), "", "other"},
		"a Job":                        {other("api").OwnedBy("Job", "backup").NotReady(), "", ""},
		"another control plane":        {other("web").In("elsewhere").NotReady(), "", ""},
		"our eviction is not seen yet": {fixture.Parts{other("web"), evicting("other")}, "other", "other"},
	} {
		t.Run(name, func(t *testing.T) {
			w := fixture.Workload(t, build(web().Hosted(), tc.part), "web")
			check(t, "the owner waits for", tc.owner, w.OwnerGroup.Unready)
			check(t, "the control plane waits for", tc.plane, w.ControlPlane().Unready)
		})
	}
}

func TestBudgets(t *testing.T) {
	s := build(web(), db().Label("app", "web"),
		fixture.Budget("matching", fixture.Matching("app", "web")).Allows(2),
		fixture.Budget("stale", fixture.Matching("app", "web")).Stale(),
		fixture.Budget("everything", &metav1.LabelSelector{}),
		fixture.Budget("nothing", nil),
		fixture.Budget("other-app", fixture.Matching("app", "api")),
		fixture.Budget("other-namespace", fixture.Matching("app", "web")).In("other"))
	got := map[string]int{}
	for _, budget := range fixture.Workload(t, s, "web").Budgets() {
		got[budget.Name] = budget.Allowed
	}
	check(t, "the pod's budgets", map[string]int{"matching": 2, "stale": 0, "everything": 1}, got)
	check(t, "the VM's budgets", 0, len(fixture.Workload(t, s, "db").Budgets()))
}

func TestRequestsAndPortsCountAsInTheScheduler(t *testing.T) {
	container := func(cpu string, port int32) corev1.Container {
		return corev1.Container{
			Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}},
			Ports:     []corev1.ContainerPort{{HostPort: port}},
		}
	}
	s := build(web().Requests("hugepages-2Mi", "4Mi").HostPort(corev1.ContainerPort{ContainerPort: 80}).With(func(p *corev1.Pod) {
		sidecar := container("200m", 53)
		sidecar.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		p.Spec.InitContainers = []corev1.Container{sidecar, container("1", 54)}
		p.Spec.Overhead = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("50m")}
	}), fixture.Pod("worker").On("a"))
	got := map[corev1.ResourceName]int64{}
	for _, a := range s.Workloads[0].Requests {
		got[s.Resources[a.Resource]] = a.Quantity
	}
	check(t, "requests", map[corev1.ResourceName]int64{"cpu": 1250, "memory": 128 << 20, "pods": 1, "hugepages-2Mi": 4 << 20}, got)
	check(t, "ports", []corev1.ContainerPort{{HostPort: 53, Protocol: corev1.ProtocolTCP}}, s.Workloads[0].Ports)
	check(t, "the next pod's CPU", 100, s.Workloads[1].Requests.Of(cluster.CPU))
}
