package cleanup

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	dynamicfake "k8s.io/client-go/dynamic/fake"
	"k8s.io/client-go/kubernetes/fake"
	virtfake "kubevirt.io/client-go/kubevirt/fake"

	"github.com/virt-rebalancer/virt-rebalancer/internal/api"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source/kube"
	"github.com/virt-rebalancer/virt-rebalancer/softtaint"
)

func dynamicClient(objects ...runtime.Object) *dynamicfake.FakeDynamicClient {
	return dynamicfake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), map[schema.GroupVersionResource]string{api.Plans: "RebalancePlanList"}, objects...)
}

func TestWhatIsTheOperatorsStays(t *testing.T) {
	theirs := map[string]any{"type": "TargetConfigControllerDegraded", "status": "False"}
	policy := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "operator.openshift.io/v1", "kind": "KubeDescheduler",
		"metadata": map[string]any{"namespace": operatorNamespace, "name": policyName},
		"status":   map[string]any{"conditions": []any{map[string]any{"type": "VirtRebalancerActive"}, theirs}},
	}}
	taints := []corev1.Taint{
		{Key: string(softtaint.Overutilized), Effect: corev1.TaintEffectPreferNoSchedule},
		{Key: string(softtaint.Compacting), Effect: corev1.TaintEffectPreferNoSchedule},
	}
	clients := kube.Clients{
		Kube: fake.NewClientset(
			&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "hot"}, Spec: corev1.NodeSpec{Taints: taints}},
			&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: operatorNamespace, Name: "softtainter"}}),
		Virt:    virtfake.NewSimpleClientset(),
		Dynamic: dynamicClient(policy),
	}
	want := []Item{
		{Kind: "Node", Name: "hot", Detail: "the taint " + string(softtaint.Compacting)},
		{Kind: "KubeDescheduler", Namespace: operatorNamespace, Name: policyName, Detail: "the condition VirtRebalancerActive"},
	}
	for _, dryRun := range []bool{true, false} {
		result, err := Run(t.Context(), clients, "state", Options{DryRun: dryRun})
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, result.Removed); diff != "" {
			t.Errorf("with dry run %t (-want +got):\n%s", dryRun, diff)
		}
	}
	node, err := clients.Kube.CoreV1().Nodes().Get(t.Context(), "hot", metav1.GetOptions{})
	if err != nil || !cmp.Equal(taints[:1], node.Spec.Taints) {
		t.Errorf("got %v and %v, want only the operator's taint", node, err)
	}
	policy, err = clients.Dynamic.Resource(kubeDeschedulers).Namespace(operatorNamespace).Get(t.Context(), policyName, metav1.GetOptions{})
	if err != nil || !cmp.Equal(policy.Object["status"], map[string]any{"conditions": []any{theirs}}) {
		t.Errorf("got %v and %v, want only the operator's condition", policy, err)
	}
}
