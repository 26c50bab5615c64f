package cleanup

import (
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	kubetesting "k8s.io/client-go/testing"
	virtfake "kubevirt.io/client-go/kubevirt/fake"

	"github.com/virt-rebalancer/virt-rebalancer/internal/source/kube"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

func drainedNode(name string) *corev1.Node {
	return &corev1.Node{Spec: corev1.NodeSpec{Unschedulable: true}, ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: map[string]string{
		wellknown.DrainAnnotation: "true", wellknown.DrainStatusAnnotation: "Drained", wellknown.DrainDetailAnnotation: "empty", wellknown.DrainCordonAnnotation: "true",
	}}}
}

func clientsOf(client *fake.Clientset) kube.Clients {
	return kube.Clients{Kube: client, Virt: virtfake.NewSimpleClientset(), Dynamic: dynamicClient()}
}

func TestOnlyTheReportComesOffANode(t *testing.T) {
	waiting := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "waiting", Annotations: map[string]string{wellknown.MaintenanceAnnotation: "Waiting"}}}
	for dryRun, left := range map[bool]map[string]string{true: drainedNode("").Annotations, false: {wellknown.DrainAnnotation: "true"}} {
		client := fake.NewSimpleClientset(drainedNode("drained"), waiting)
		result, err := Run(t.Context(), clientsOf(client), "state", Options{DryRun: dryRun})
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff([]Item{{Kind: "Node", Name: "drained", Detail: "the report on its drain"}}, result.Removed); diff != "" {
			t.Errorf("with dry run %t (-want +got):\n%s", dryRun, diff)
		}
		if text := result.Text(false); !strings.Contains(text, "kubectl uncordon drained") || !strings.Contains(text, "maintain --abort") {
			t.Errorf("want the cordon and the maintenance named, got:\n%s", text)
		}
		for name, want := range map[string]map[string]string{"drained": left, "waiting": waiting.Annotations} {
			node, err := client.CoreV1().Nodes().Get(t.Context(), name, metav1.GetOptions{})
			if err != nil || !maps.Equal(node.Annotations, want) || node.Spec.Unschedulable != (name == "drained") {
				t.Errorf("with dry run %t, got %v and %v", dryRun, node, err)
			}
		}
	}
}

func TestOneNodeDoesNotKeepTheReportOnTheOthers(t *testing.T) {
	client := fake.NewSimpleClientset(drainedNode("broken"), drainedNode("gone"), drainedNode("well"))
	faults := map[string]error{"broken": errors.New("no"), "gone": apierrors.NewNotFound(corev1.Resource("nodes"), "gone")}
	client.PrependReactor("patch", "nodes", func(action kubetesting.Action) (bool, runtime.Object, error) {
		err := faults[action.(kubetesting.PatchAction).GetName()]
		return err != nil, nil, err
	})
	result, err := Run(t.Context(), clientsOf(client), "state", Options{})
	if !errors.Is(err, faults["broken"]) || errors.Is(err, faults["gone"]) || len(result.Removed) != 1 || result.Removed[0].Name != "well" {
		t.Errorf("got %+v and %v", result, err)
	}
}
