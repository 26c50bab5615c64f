package softtaint

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
)

type taints = []corev1.Taint

var (
	nodesResource = corev1.SchemeGroupVersion.WithResource("nodes")
	foreign       = corev1.Taint{Key: "upgrade", Effect: corev1.TaintEffectPreferNoSchedule}
	hardHot       = corev1.Taint{Key: string(Overutilized), Value: "true", Effect: corev1.TaintEffectNoSchedule}
	hot           = []Key{Overutilized}
)

func soft(key Key) corev1.Taint {
	return corev1.Taint{Key: string(key), Value: "true", Effect: corev1.TaintEffectPreferNoSchedule}
}

func node(name string, with ...corev1.Taint) *corev1.Node {
	return &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: name, ResourceVersion: "1"}, Spec: corev1.NodeSpec{Taints: with}}
}

func wantTaints(t *testing.T, kube *fake.Clientset, name string, want ...corev1.Taint) {
	t.Helper()
	got, err := kube.CoreV1().Nodes().Get(t.Context(), name, metav1.GetOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got.Spec.Taints, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("taints of %s (-want +got):\n%s", name, diff)
	}
}

func writes(kube *fake.Clientset) (n int) {
	for _, a := range kube.Actions() {
		if a.GetVerb() != "get" && a.GetVerb() != "list" {
			n++
		}
	}
	return n
}

func TestApply(t *testing.T) {
	otherValue := soft(Overutilized)
	otherValue.Value = "false"
	for name, c := range map[string]struct {
		before, after taints
		add, remove   []Key
		writes        int
	}{
		"swaps in one write":      {taints{soft(Appropriate), foreign}, taints{foreign, soft(Overutilized)}, hot, []Key{Appropriate}, 1},
		"removes the last":        {taints{soft(Overutilized)}, nil, nil, hot, 1},
		"already true":            {taints{soft(Overutilized)}, taints{soft(Overutilized)}, hot, []Key{Compacting}, 0},
		"keeps another effect":    {taints{hardHot}, taints{hardHot}, nil, hot, 0},
		"adds beside that effect": {taints{hardHot}, taints{hardHot, soft(Overutilized)}, hot, nil, 1},
		"corrects the value":      {taints{otherValue}, taints{soft(Overutilized)}, hot, nil, 1},
	} {
		t.Run(name, func(t *testing.T) {
			kube := fake.NewSimpleClientset(node("a", c.before...))
			if err := New(kube.CoreV1().Nodes()).Apply(t.Context(), []Change{{"a", c.add, c.remove}}); err != nil {
				t.Fatal(err)
			}
			wantTaints(t, kube, "a", c.after...)
			if got := writes(kube); got != c.writes {
				t.Errorf("%d writes, want %d", got, c.writes)
			}
		})
	}
}

func TestBadInputChangesNothing(t *testing.T) {
	kube := fake.NewSimpleClientset(node("a", foreign))
	tainter := New(kube.CoreV1().Nodes())
	for want, bad := range map[string]Change{
		`"upgrade" is not ours`:  {Node: "a", Remove: []Key{"upgrade"}},
		`"mine" is not ours`:     {Node: "a", Add: []Key{"mine"}},
		"both added and removed": {Node: "a", Add: hot, Remove: hot},
		"names no node":          {Add: hot},
	} {
		if err := tainter.Apply(t.Context(), []Change{{Node: "a", Add: hot}, bad}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := tainter.Clear(t.Context(), "upgrade"); err == nil {
		t.Error("Clear took a key that is not ours")
	}
	if n := writes(kube); n != 0 {
		t.Errorf("%d writes", n)
	}
}

func TestApplyGoesOnPastFailingAndVanishedNodes(t *testing.T) {
	kube := fake.NewSimpleClientset(node("a"), node("b"))
	broken := errors.New("broken")
	kube.PrependReactor("patch", "nodes", func(a clienttesting.Action) (bool, runtime.Object, error) {
		return a.(clienttesting.PatchAction).GetName() == "a", nil, broken
	})
	err := New(kube.CoreV1().Nodes()).Apply(t.Context(), []Change{{"a", hot, nil}, {"gone", hot, nil}, {"b", hot, nil}})
	if !errors.Is(err, broken) || strings.Contains(err.Error(), "gone") {
		t.Errorf("got %v, want only the error of node a", err)
	}
	wantTaints(t, kube, "b", soft(Overutilized))
}

func TestApplyKeepsAConcurrentEdit(t *testing.T) {
	kube := fake.NewSimpleClientset(node("a"))
	edited := node("a", foreign)
	edited.ResourceVersion = "2"
	kube.PrependReactor("patch", "nodes", func(a clienttesting.Action) (bool, runtime.Object, error) {
		var patch corev1.Node
		err := errors.Join(kube.Tracker().Update(nodesResource, edited, ""), json.Unmarshal(a.(clienttesting.PatchAction).GetPatch(), &patch))
		if v := patch.ResourceVersion; v != "" && v != edited.ResourceVersion {
			err = apierrors.NewConflict(nodesResource.GroupResource(), "a", errors.New("modified"))
		}
		return err != nil, nil, err
	})
	if err := New(kube.CoreV1().Nodes()).Apply(t.Context(), []Change{{Node: "a", Add: hot}}); err != nil {
		t.Fatal(err)
	}
	wantTaints(t, kube, "a", foreign, soft(Overutilized))
}

func TestClearReadsEveryPage(t *testing.T) {
	a, b, c := node("a", soft(Overutilized), soft(Compacting)), node("b", hardHot), node("c", foreign, soft(Appropriate))
	kube := fake.NewSimpleClientset(a, b, c)
	kube.PrependReactor("list", "nodes", func(action clienttesting.Action) (bool, runtime.Object, error) {
		if action.(clienttesting.ListActionImpl).ListOptions.Continue == "" {
			return true, &corev1.NodeList{ListMeta: metav1.ListMeta{Continue: "more"}, Items: []corev1.Node{*a, *b}}, nil
		}
		return true, &corev1.NodeList{Items: []corev1.Node{*c}}, nil
	})
	got, err := New(kube.CoreV1().Nodes()).Clear(t.Context(), Appropriate, Overutilized)
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]Change{{Node: "a", Remove: hot}, {Node: "c", Remove: []Key{Appropriate}}}, got); diff != "" {
		t.Error(diff)
	}
	wantTaints(t, kube, "a", soft(Compacting))
	wantTaints(t, kube, "b", hardHot)
	wantTaints(t, kube, "c", foreign)
}
