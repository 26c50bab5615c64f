package fit_test

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/fit"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/ledger"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

const host, zone = corev1.LabelHostname, corev1.LabelTopologyZone

type parts = fixture.Parts

// Every case asks about the workload w, which runs on the node "from".
func pod(rules ...fixture.Rule) *fixture.PodBuilder {
	return fixture.Pod("w").On("from").App("web").Placed(rules...)
}

func vm(rules ...fixture.Rule) *fixture.VMBuilder {
	return fixture.VM("w").On("from").Label("app", "web").Placed(rules...)
}

func to() *fixture.NodeBuilder { return fixture.Node("to") }

// answer is a refusal's reason and a part of its detail.
type answer struct {
	reason move.Reason
	detail string
}

var fits answer

func (want answer) check(t *testing.T, got move.Refusal) {
	t.Helper()
	if got.Reason != want.reason || !strings.Contains(got.Detail(), want.detail) {
		t.Errorf("got %q, want reason %q with %q", got, want.reason, want.detail)
	}
}

// table holds cases by name. Each asks whether w fits the node "to".
type table map[string]struct {
	parts parts
	want  answer
}

func (cases table) run(t *testing.T) { cases.runFor(t, move.Ordinary, policy.Base()) }

func (cases table) runFor(t *testing.T, urgency move.Urgency, p policy.Policy) {
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			l := newLedger(tc.parts)
			tc.want.check(t, fit.New(l, p).Probe(fixture.Workload(t, l.Cluster, "w")).Fits(l.Node("to"), urgency))
		})
	}
}

// newLedger adds the nodes "from" and "to" where the parts have not.
func newLedger(given ...fixture.Part) *ledger.Ledger {
	all, known := parts(given), fixture.Snapshot(given...)
	for _, name := range []string{"from", "to"} {
		if known.Node(name) == nil {
			all = append(all, fixture.Node(name))
		}
	}
	return ledger.New(fixture.Snapshot(all))
}

func TestItsOwnNode(t *testing.T) {
	full := pod(fixture.Apart(host, fixture.Matching("app", "web"))).Requests(corev1.ResourceCPU, "16").HostPort(corev1.ContainerPort{HostPort: 80})
	for name, tc := range map[string]struct {
		part fixture.Part
		want answer
	}{
		"a pod makes way for its replacement": {full, fits},
		"a VM cannot migrate to it":           {vm(), answer{move.PodAntiAffinity, "already"}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLedger(tc.part)
			tc.want.check(t, fit.New(l, policy.Base()).Probe(l.Workloads[0]).Schedulable(l.Node("from")))
		})
	}
}

func TestEarlierMovesCount(t *testing.T) {
	big := func(name, node string) fixture.Part {
		return fixture.Pod(name).On(node).Requests(corev1.ResourceCPU, "10")
	}
	l := newLedger(fixture.Node("third"), big("w", "from"), big("other", "third"))
	checker, w, other := fit.New(l, policy.Base()), fixture.Workload(t, l.Cluster, "w"), fixture.Workload(t, l.Cluster, "other")
	short := answer{reason: move.InsufficientResources}

	fits.check(t, checker.Probe(w).Schedulable(l.Node("to")))
	l.Start(other, l.Node("to"))
	short.check(t, checker.Probe(w).Schedulable(l.Node("to")))
	short.check(t, checker.Probe(w).Schedulable(l.Node("third")))
	l.Finish()
	fits.check(t, checker.Probe(w).Schedulable(l.Node("third")))
}
