package recommendation

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/api"
	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

type rig struct {
	t         *testing.T
	client    *fake.FakeDynamicClient
	store     Store
	publisher *Publisher
	now       time.Time
	history   []move.Record
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, now: time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)}
	r.client = fake.NewSimpleDynamicClientWithCustomListKinds(runtime.NewScheme(), map[schema.GroupVersionResource]string{api.Plans: "RebalancePlanList"})
	created := 0
	r.client.PrependReactor("create", "*", func(action clienttesting.Action) (bool, runtime.Object, error) {
		created++
		object := action.(clienttesting.CreateAction).GetObject().(*unstructured.Unstructured)
		object.SetName(fmt.Sprint("plan-", created))
		object.SetCreationTimestamp(metav1.NewTime(r.now))
		return false, nil, nil
	})
	r.store = NewStore(r.client)
	r.publisher = NewPublisher(r.store)
	return r
}

func vm(workload string) move.Move {
	namespace, name, _ := strings.Cut(workload, "/")
	return move.Move{Action: move.Migrate, Namespace: namespace, Name: name, From: "a", To: "b", Mode: move.Manual, Step: move.StepID(workload)}
}

func planOf(moves ...move.Move) *plan.Plan {
	p := &plan.Plan{Moves: moves}
	for _, m := range moves {
		p.Steps = append(p.Steps, move.Step{ID: m.Step, Moves: []move.Move{m}})
	}
	return p
}

func skipping(m move.Move, reason move.Reason, others ...move.Move) *plan.Plan {
	p := planOf(others...)
	p.Skipped = []plan.Skip{{Move: m, Reason: reason, Detail: "the cause"}}
	return p
}

func (r *rig) tryCycle(made *plan.Plan) error {
	r.now = r.now.Add(time.Minute)
	if _, err := r.publisher.Look(r.t.Context(), true); err != nil {
		return err
	}
	state := &cycle.State{Cluster: &usage.Cluster{Snapshot: &cluster.Snapshot{}}}
	state.Now, state.History = r.now, r.history
	return r.publisher.Publish(r.t.Context(), &cycle.Pass{State: state, Plan: made}, func() *plan.Plan { return made })
}

// cycle returns each plan's name, phase and progress.
func (r *rig) cycle(made *plan.Plan) (shown []string) {
	r.t.Helper()
	cycleErr := r.tryCycle(made)
	plans, err := r.store.List(r.t.Context())
	if err = errors.Join(cycleErr, err); err != nil {
		r.t.Fatal(err)
	}
	for _, p := range plans {
		shown = append(shown, fmt.Sprint(p.Name, " ", p.Status.Phase, " ", p.Status.Progress))
	}
	return shown
}

func (r *rig) want(made *plan.Plan, want ...string) {
	r.t.Helper()
	if got := r.cycle(made); !slices.Equal(want, got) {
		r.t.Fatalf("want %q, got %q", want, got)
	}
}

func (r *rig) approve(name string, workloads ...string) {
	r.t.Helper()
	if _, err := r.store.Approve(r.t.Context(), name, workloads); err != nil {
		r.t.Fatal(err)
	}
}

func TestAPlansLife(t *testing.T) {
	r, db, web := newRig(t), vm("shop/db"), vm("shop/web")
	r.want(planOf())
	r.want(planOf(db, web), "plan-1 Pending 0/2")
	r.client.ClearActions()
	r.want(planOf(web, db), "plan-1 Pending 0/2")
	if slices.ContainsFunc(r.client.Actions(), func(a clienttesting.Action) bool { return a.GetVerb() != "list" }) {
		t.Errorf("an idle cycle wrote: %v", r.client.Actions())
	}

	r.approve("plan-1", "db")
	r.want(skipping(db, move.OutsideWindow, web), "plan-1 Running 0/2")
	if pending := r.publisher.Task().Pending; len(pending.Approved) != 1 || !pending.Approved[0].Same(db) || len(pending.Recommended) != 1 {
		t.Fatalf("want only db approved, got %+v", pending)
	}
	r.history = []move.Record{{Namespace: "shop", Name: "db", Step: db.Step, Started: r.now, Ended: r.now, Result: move.Succeeded}}
	r.want(planOf(web), "plan-1 Pending 1/2")

	r.approve("plan-1")
	r.want(skipping(web, move.OutOfScope), "plan-1 Finished 2/2")
	r.now = r.now.Add(keepFor)
	r.want(planOf())
}

func TestAPlanIsReplacedOnlyOnceItDoesNotHold(t *testing.T) {
	r, db, web := newRig(t), vm("shop/db"), vm("shop/web")
	r.want(planOf(db), "plan-1 Pending 0/1")
	r.want(skipping(db, move.OutsideWindow), "plan-1 Pending 0/1")
	r.want(planOf(db, web), "plan-1 Replaced 0/1", "plan-2 Pending 0/2")
	r.want(skipping(db, move.OutOfScope, web), "plan-1 Replaced 0/1", "plan-2 Replaced 0/2", "plan-3 Pending 0/1")
}

func TestOnlyTheNewestClosedPlansAreKept(t *testing.T) {
	r := newRig(t)
	var shown []string
	for i := range 2 * mostKept {
		shown = r.cycle(planOf(vm(fmt.Sprint("shop/vm-", i))))
	}
	if len(shown) != mostKept+1 || shown[mostKept] != "plan-20 Pending 0/1" {
		t.Errorf("got %q", shown)
	}
}

func TestAPlanHoldsNoMoreThanItsCRDAllows(t *testing.T) {
	var moves []move.Move
	for i := range api.MostMoves + 1 {
		moves = append(moves, vm(fmt.Sprint("shop/vm-", i)))
	}
	newRig(t).want(planOf(moves...), fmt.Sprint("plan-1 Pending 0/", api.MostMoves))
}

func TestOnlyARecommendationNeedsTheCRD(t *testing.T) {
	r := newRig(t)
	r.client.PrependReactor("list", "*", func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, nil, apierrors.NewNotFound(api.Plans.GroupResource(), "")
	})
	if idle, busy := r.tryCycle(planOf()), r.tryCycle(planOf(vm("shop/db"))); idle != nil || !errors.Is(busy, ErrNoCRD) {
		t.Errorf("got %v with nothing to recommend, and %v with a move", idle, busy)
	}
}

func TestApproveRefuses(t *testing.T) {
	r, big, small := newRig(t), vm("shop/big"), vm("shop/small")
	small.Step = big.Step
	r.cycle(planOf(big))
	r.cycle(planOf(vm("shop/db"), vm("bank/db"), big, small))
	for args, want := range map[string]string{
		"plan-9":     "the current one is plan-2",
		"plan-1":     "is Replaced",
		"plan-2 web": "has no move",
		"plan-2 db":  "several namespaces",
		"plan-2 big": "name both",
	} {
		words := strings.Fields(args)
		_, err := r.store.Approve(t.Context(), words[0], words[1:])
		if _, refused := errors.AsType[Refusal](err); !refused || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: want a refusal that says %q, got %v", args, want, err)
		}
	}
	r.approve("plan-2", "big", "small", "bank/db")
}
