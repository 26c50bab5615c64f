package cluster_test

import (
	"reflect"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

func TestALayoutIsReusedOnlyWhileAllThatItRestsOnHolds(t *testing.T) {
	protected := fixture.Pod("job").On("a").With(func(p *corev1.Pod) {
		metav1.SetMetaDataAnnotation(&p.ObjectMeta, wellknown.DoNotDisruptAnnotation, "1h")
		p.Status.StartTime = &metav1.Time{Time: fixture.Now}
	})
	first := fixture.Input(fixture.Nodes("a"), fixture.VM("db").On("a"), protected).Input
	after := func(d time.Duration) func(*cluster.Input) { return func(in *cluster.Input) { in.Now = in.Now.Add(d) } }
	node := func(edit func(*corev1.Node)) func(*cluster.Input) {
		return func(in *cluster.Input) {
			in.Objects.Nodes = []*corev1.Node{in.Objects.Nodes[0].DeepCopy()}
			edit(in.Objects.Nodes[0])
		}
	}
	for name, tc := range map[string]struct {
		change func(*cluster.Input)
		reused bool
	}{
		"time passes":         {after(59 * time.Minute), true},
		"a protection ends":   {after(time.Hour), false},
		"the clock goes back": {after(-time.Second), false},
		"a run begins":        {func(in *cluster.Input) { in.Run.Started, in.TaintsTaken = in.Now, "someone" }, true},
		"a heartbeat": {node(func(n *corev1.Node) {
			n.ResourceVersion, n.Status.Conditions[0].LastHeartbeatTime = "2", metav1.Now()
			metav1.SetMetaDataAnnotation(&n.ObjectMeta, virtv1.VirtHandlerHeartbeat, "now")
		}), true},
		"a cordon":          {node(func(n *corev1.Node) { n.Spec.Unschedulable = true }), false},
		"a move":            {func(in *cluster.Input) { in.History = []move.Record{{Action: move.Migrate, Name: "db"}} }, false},
		"a scheduler":       {func(in *cluster.Input) { in.Schedulers = []policy.SchedulerProfile{{}} }, false},
		"another namespace": {func(in *cluster.Input) { in.Namespace = "other" }, false},
		"a warning":         {func(in *cluster.Input) { in.Warnings = []string{"late"} }, false},
	} {
		var layouts cluster.Layouts
		before, in := layouts.Build(first), first
		tc.change(&in)
		got := layouts.Build(in)
		check(t, name+": reused", tc.reused, got.Nodes[0] == before.Nodes[0])
		check(t, name+": has the new input", true, reflect.DeepEqual(in, got.Input))
		check(t, name+": the earlier snapshot is as it was", true, reflect.DeepEqual(first, before.Input))
	}
}

// A kind that is added to the lists must be compared too.
func TestALayoutRestsOnEveryKindOfObject(t *testing.T) {
	for field := range reflect.TypeFor[object.Lists]().Fields() {
		withOne := func(name string) (in cluster.Input) {
			list := reflect.ValueOf(&in.Objects).Elem().FieldByIndex(field.Index)
			item := reflect.New(field.Type.Elem().Elem())
			if field.Name == "Pods" {
				item = reflect.ValueOf(object.NewPod(&corev1.Pod{}))
			}
			item.Interface().(metav1.Object).SetName(name)
			list.Set(reflect.Append(list, item))
			return in
		}
		var layouts cluster.Layouts
		before := layouts.Build(withOne("one"))
		check(t, field.Name+": reused", false, layouts.Build(withOne("another")).Hosts == before.Hosts)
	}
}
