package e2e

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	resourcehelper "k8s.io/component-helpers/resource"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// demands are what a pod asks of a node and of a quota.
type demands struct {
	Selector    map[string]string
	Tolerations []corev1.Toleration
	Requests    corev1.ResourceList
	// Limits are those of the guest's container, the only ones that KubeVirt works out.
	Limits corev1.ResourceList
}

func demandsOf(pod *corev1.Pod) demands {
	d := demands{
		Selector: maps.Clone(pod.Spec.NodeSelector),
		Requests: resourcehelper.PodRequests(pod, resourcehelper.PodResourcesOptions{}),
		Limits:   pod.Spec.Containers[0].Resources.Limits,
	}
	for _, toleration := range pod.Spec.Tolerations {
		toleration.TolerationSeconds = nil // no placement turns on it, so it is not read
		d.Tolerations = append(d.Tolerations, toleration)
	}
	return d
}

var sameDemands = gocmp.Options{
	gocmp.Comparer(func(a, b resource.Quantity) bool { return a.Cmp(b) == 0 }),
	cmpopts.SortSlices(func(a, b corev1.Toleration) int { return strings.Compare(a.Key, b.Key) }),
}

func TestTargetPodsAreThosePredicted(t *testing.T) {
	t.Parallel()
	for _, version := range sandbox.KubeVirtVersions() {
		t.Run(cmp.Or(string(version), "real"), func(t *testing.T) {
			t.Parallel()
			sb := sandbox.New(t, sandbox.Cluster{}, sandbox.Options{KubeVirt: kubevirt.Options{Version: version}})
			for _, shape := range sandbox.Shapes() {
				t.Run(shape.Name, func(t *testing.T) { checkPrediction(t, sb, shape.SetUp(t, sb)) })
			}
		})
	}
}

func checkPrediction(t *testing.T, sb *sandbox.Sandbox, vm sandbox.ShapedVM) {
	snapshot := usage.Build(usage.Input{Input: cluster.Input{Now: time.Now(), Objects: read(t, sb)}})
	workload := snapshot.Workloads[slices.IndexFunc(snapshot.Workloads, func(w *cluster.Workload) bool { return w.VM != nil && w.Name == vm.Key.Name })]
	if refusal := fit.New(ledger.New(snapshot), policy.Base()).Probe(workload).Schedulable(snapshot.Node(vm.To)); refusal.Refused() {
		t.Errorf("%s is refused as %s: %s", vm.To, refusal.Reason, refusal.Detail())
	}
	if workload.Unmovable.Refused() || workload.Busy.Refused() {
		t.Errorf("it may not move: %s%s", workload.Unmovable.Detail(), workload.Busy.Detail())
	}

	predicted := demandsOf(workload.NextPod().Object())
	predicted.Selector[corev1.LabelHostname] = vm.To
	target := sb.TargetPod(t, vm.Key, vm.To)
	if diff := gocmp.Diff(demandsOf(target), predicted, sameDemands); diff != "" {
		t.Errorf("the target pod (-rendered +predicted):\n%s", diff)
	}
	if target.Spec.NodeName != vm.To {
		t.Errorf("the scheduler refused it: %+v", target.Status.Conditions)
	}
}
