package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// story is one file in testdata. It is played twice, by a one-shot run until
// balanced and by a controller, and both must end as it wants.
type story struct {
	Spec
	// Config is the spec of a KubeDescheduler. Without it or Policies the default policy holds.
	Config json.RawMessage `json:"config"`
	// Policies are whole config documents of any format, merged in order after Config.
	Policies []json.RawMessage `json:"policies"`
	// For makes it a story for the controller alone, which otherwise runs for two hours.
	For   metav1.Duration `json:"for"`
	Every metav1.Duration `json:"every"`
	// Drain makes it a story of a drain of these hosts alone.
	Drain []string `json:"drain"`
	// Approve names the workloads whose moves a person approves, from ApproveAt on. Only the stories in testdata/rules have such a person.
	Approve   []string        `json:"approve"`
	ApproveAt metav1.Duration `json:"approveAt"`
	Want      want            `json:"want"`
}

// In a want, a name is the one under which workloads are described, and an empty field matches anything.
type want struct {
	// Moves counts the moves started, whatever became of them.
	Moves *int `json:"moves"`
	// Moved must each match a different move, and Never must match none.
	Moved []wantMove `json:"moved"`
	Never []wantMove `json:"never"`
	// First must match the move that starts first.
	First *wantMove `json:"first"`
	// Spread gives NAME or NAMESPACE/NAME's final numbers on the hosts that have any, largest first.
	Spread map[string][]int `json:"spread"`
	// Empty names all the hosts that end with nothing on them but DaemonSets' pods.
	Empty *[]string `json:"empty"`
	// SettledBy is the time after which no move starts.
	SettledBy metav1.Duration `json:"settledBy"`
	// CalmFrom is the time from which no host is saturated or swaps.
	CalmFrom *metav1.Duration `json:"calmFrom"`
	// EndWithin bounds the length of every move.
	EndWithin metav1.Duration `json:"endWithin"`
	// GrowingPauses wants each pause between two tries to be longer than the one before.
	GrowingPauses bool `json:"growingPauses"`
	// Untainted wants no taint at any time.
	Untainted bool `json:"untainted"`
	// Blocked must each be in some plan.
	Blocked []wantBlocked `json:"blocked"`
	// Unblocked wants nothing blocked in the last plan, and Waiting counts its moves that are not automatic.
	Unblocked bool `json:"unblocked"`
	Waiting   int  `json:"waiting"`

	// The rest concern the first plan.
	FirstWave *int                       `json:"firstWave"`
	Classes   map[string]threshold.Class `json:"classes"`
	Emptied   *[]string                  `json:"emptied"`
	// Taints gives the last part of each key that a node gains.
	Taints   map[string][]string `json:"taints"`
	Warnings []string            `json:"warnings"`
}

type wantMove struct {
	Name   string      `json:"name"`
	Action move.Action `json:"action"`
	Goal   move.Goal   `json:"goal"`
	From   string      `json:"from"`
	To     string      `json:"to"`
	Landed string      `json:"landed"`
	Result move.Result `json:"result"`
	// Unpinned is checked only if it is set.
	Unpinned bool `json:"unpinned"`
}

type wantBlocked struct {
	Name   string      `json:"name"`
	Node   string      `json:"node"`
	Goal   move.Goal   `json:"goal"`
	Reason move.Reason `json:"reason"`
	// Detail is a part of the detail.
	Detail string `json:"detail"`
}

func open[T comparable](wanted, got T) bool {
	var anything T
	return wanted == anything || wanted == got
}

func (m wantMove) matches(a attempt) bool {
	return open(m.Name, a.Group) && open(m.Action, a.Action) && open(m.Goal, a.Goal) && open(m.From, a.From) && open(m.To, a.To) &&
		open(m.Landed, a.record.Landed) && open(m.Result, a.record.Result) && open(m.Unpinned, a.Unpinned)
}

func (b wantBlocked) matches(got move.Blocked) bool {
	return strings.HasPrefix(got.Name, b.Name) && open(b.Node, got.Node) && open(b.Goal, got.Goal) && open(b.Reason, got.Reason) &&
		strings.Contains(got.Detail, b.Detail)
}

type attempt struct {
	Started
	record move.Record
}

func (a attempt) String() string {
	return fmt.Sprintf("\n  %s %s %s/%s %s -> %s: %s %s (%s: %s)",
		a.At, a.Action, a.Namespace, a.Name, a.From, a.To, a.record.Result, a.record.Landed, a.Goal, a.Reason)
}

// play is a world and the real cycle, with all that the cycle has reported.
type play struct {
	cycle.NopObserver
	*World
	t       testing.TB
	cycle   *cycle.Cycle
	plans   []*plan.Plan
	taints  []plan.TaintChange
	records map[recordKey]move.Record
}

type recordKey struct {
	namespace, name string
	started         time.Time
}

func newPlay(t testing.TB, spec Spec, p policy.Policy) *play {
	t.Helper()
	w, err := New(spec)
	if err != nil {
		t.Fatal(err)
	}
	pl := &play{World: w, t: t, cycle: w.Cycle(p), records: map[recordKey]move.Record{}}
	pl.cycle.Observers = append(pl.cycle.Observers, pl)
	return pl
}

func (p *play) Planned(made *plan.Plan)    { p.plans = append(p.plans, made) }
func (p *play) Tainted(c plan.TaintChange) { p.taints = append(p.taints, c) }
func (p *play) Moved(r move.Record)        { p.records[recordKey{r.Namespace, r.Name, r.Started}] = r }

func (p *play) attempts() (all []attempt) {
	for _, s := range p.Moves() {
		all = append(all, attempt{s, p.records[recordKey{s.Namespace, s.Name, epoch.Add(s.At)}]})
	}
	return all
}

func (p *play) must(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatalf("%v\nmoves: %v", err, p.attempts())
	}
}

func (p *play) sleep(d time.Duration) { p.must(p.Sleep(p.t.Context(), d)) }

// untilBalanced runs twice. The second run, at once and with no history, must do nothing.
func (p *play) untilBalanced() {
	p.t.Helper()
	_, err := p.cycle.Run(p.t.Context(), cycle.Options{UntilBalanced: true})
	if slices.ContainsFunc(p.attempts(), func(a attempt) bool { return a.record.Failed() }) {
		if err == nil {
			p.t.Error("a move failed, but the run reported no error")
		}
		return
	}
	p.must(err)
	moves := len(p.Moves())
	_, err = p.Cycle(p.cycle.Policy).Run(p.t.Context(), cycle.Options{UntilBalanced: true})
	p.must(err)
	if again := p.Moves()[moves:]; len(again) > 0 {
		p.t.Errorf("a second run moved %v", again)
	}
}

func (p *play) control(length, every time.Duration) {
	p.t.Helper()
	p.cycle.KeepTaints = true
	for p.Elapsed() < length {
		_, err := p.Rehearsed(p.t.Context(), p.cycle, cycle.Balance{})
		p.must(err)
		p.sleep(every)
	}
	p.must(p.cycle.ClearTaints(p.t.Context()))
}

func (p *play) checkPromises() {
	p.t.Helper()
	p.Audit()
	for _, b := range p.Breaches() {
		p.t.Error(b)
	}
}

func storyFiles(t *testing.T) []string {
	t.Helper()
	files, err := filepath.Glob("testdata/*.yaml")
	if err != nil || len(files) == 0 {
		t.Fatalf("found no stories: %v", err)
	}
	return files
}

func TestStories(t *testing.T) {
	for _, file := range storyFiles(t) {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".yaml"), func(t *testing.T) {
			s, pol := readStory(t, file)
			if len(s.Drain) > 0 {
				p := newPlay(t, s.Spec, pol)
				p.drain(s.Drain...)
				s.Want.check(p)
				return
			}
			if s.For.Duration == 0 {
				t.Run("one-shot", func(t *testing.T) {
					p := newPlay(t, s.Spec, pol)
					p.untilBalanced()
					s.Want.check(p)
				})
			}
			t.Run("controller", func(t *testing.T) {
				if s.For.Duration == 0 {
					fixture.Slow(t) // the one-shot run has played the story
				}
				p := newPlay(t, s.Spec, pol)
				p.control(cmp.Or(s.For.Duration, 2*time.Hour), cmp.Or(s.Every.Duration, time.Minute))
				s.Want.check(p)
			})
		})
	}
}

func readStory(t *testing.T, file string) (story, policy.Policy) {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	var s story
	if err := yaml.UnmarshalStrict(data, &s); err != nil {
		t.Fatal(err)
	}
	var files []config.File
	if s.Config != nil {
		data := fmt.Appendf(nil, `{"apiVersion": "operator.openshift.io/v1", "kind": "KubeDescheduler", "metadata": {"name": "cluster"}, "spec": %s}`, s.Config)
		files = append(files, config.File{Name: "config", Data: data})
	}
	for i, document := range s.Policies {
		files = append(files, config.File{Name: fmt.Sprintf("policies[%d]", i), Data: document})
	}
	p, _, err := config.Read(files...)
	if err != nil {
		t.Fatal(err)
	}
	return s, p
}

func (w want) check(p *play) {
	p.checkPromises()
	w.checkMoves(p)
	w.checkTiming(p)
	w.checkCalm(p)
	w.checkEnd(p)
	w.checkFirstPlan(p.t, p.plans[0])
	if p.t.Failed() {
		first := p.plans[0]
		p.t.Logf("moves: %v\nfirst blocked: %+v\nfirst warnings: %q", p.attempts(), first.Blocked, first.Warnings)
	}
}

func (w want) checkMoves(p *play) {
	attempts := p.attempts()
	if w.Moves != nil && len(attempts) != *w.Moves {
		p.t.Errorf("%d moves, want %d", len(attempts), *w.Moves)
	}
	if w.First != nil && (len(attempts) == 0 || !w.First.matches(attempts[0])) {
		p.t.Errorf("the first move is not like %+v", *w.First)
	}
	for _, m := range w.Never {
		if slices.ContainsFunc(attempts, m.matches) {
			p.t.Errorf("a move is like %+v", m)
		}
	}
	for _, m := range w.Moved {
		if i := slices.IndexFunc(attempts, m.matches); i >= 0 {
			attempts = slices.Delete(attempts, i, i+1)
		} else {
			p.t.Errorf("no move is like %+v", m)
		}
	}
	for _, b := range w.Blocked {
		if !slices.ContainsFunc(p.plans, func(made *plan.Plan) bool { return slices.ContainsFunc(made.Blocked, b.matches) }) {
			p.t.Errorf("nothing is blocked like %+v", b)
		}
	}
}

func (w want) checkTiming(p *play) {
	attempts := p.attempts()
	var lastPause time.Duration
	for i, a := range attempts {
		if limit := w.SettledBy.Duration; limit > 0 && a.At > limit {
			p.t.Errorf("a move started at %s, want none after %s", a.At, limit)
		}
		if limit := w.EndWithin.Duration; limit > 0 && (a.record.UnderWay() || a.record.Ended.Sub(a.record.Started) > limit) {
			p.t.Errorf("the move at %s did not end within %s", a.At, limit)
		}
		if w.GrowingPauses && i > 0 {
			pause := a.record.Started.Sub(attempts[i-1].record.Ended)
			if pause <= lastPause {
				p.t.Errorf("a pause of %s followed one of %s", pause, lastPause)
			}
			lastPause = pause
		}
	}
}

func (w want) checkCalm(p *play) {
	if w.CalmFrom == nil {
		return
	}
	for _, h := range p.hosts {
		for at := w.CalmFrom.Duration; at <= p.Elapsed(); at += 10 * time.Second {
			if h.demand.at(at) >= 0.95 || h.swapping.at(at) > 0 {
				p.t.Errorf("at %s, %s has %.0f%% of its CPU wanted and %.0f%% of its memory in use", at, h.Name, 100*h.demand.at(at), 100*h.memory.at(at))
				break
			}
		}
	}
}

func (w want) checkEnd(p *play) {
	last := p.plans[len(p.plans)-1]
	if len(last.Automatic()) > 0 || len(last.Moves) != w.Waiting {
		p.t.Errorf("the last plan has %+v, want only %d moves that wait", last.Moves, w.Waiting)
	}
	if w.Unblocked && len(last.Blocked) > 0 {
		p.t.Errorf("the last plan has blocked %+v", last.Blocked)
	}
	if w.Untainted && len(p.taints) > 0 {
		p.t.Errorf("taints were changed: %v", p.taints)
	}
	if got := p.emptyHosts(); w.Empty != nil && !slices.Equal(got, *w.Empty) {
		p.t.Errorf("the empty hosts are %v, want %v", got, *w.Empty)
	}
	for name, wanted := range w.Spread {
		perHost := map[*host]int{}
		for _, wl := range p.workloads {
			if name == wl.Name || name == wl.Namespace+"/"+wl.Name {
				perHost[wl.pod.host]++
			}
		}
		got := slices.SortedFunc(maps.Values(perHost), func(a, b int) int { return b - a })
		if !slices.Equal(got, wanted) {
			p.t.Errorf("%s is spread %v, want %v", name, got, wanted)
		}
	}
}

func (w want) checkFirstPlan(t testing.TB, first *plan.Plan) {
	if got := len(first.FirstWave()); w.FirstWave != nil && got != *w.FirstWave {
		t.Errorf("the first wave has %d moves, want %d", got, *w.FirstWave)
	}
	if w.Emptied != nil && !slices.Equal(first.Emptied, *w.Emptied) {
		t.Errorf("the first plan empties %v, want %v", first.Emptied, *w.Emptied)
	}
	for node, class := range w.Classes {
		if got := find(first.Nodes, func(n plan.Node) bool { return n.Name == node }).Class; got != class {
			t.Errorf("%s is %q, want %s", node, got, class)
		}
	}
	for node, wanted := range w.Taints {
		var got []string
		for _, key := range find(first.Taints, func(c plan.TaintChange) bool { return c.Node == node }).Add {
			got = append(got, key[strings.LastIndex(key, "/")+1:])
		}
		if slices.Sort(got); !slices.Equal(got, wanted) {
			t.Errorf("%s gains the taints %v, want %v", node, got, wanted)
		}
	}
	for _, part := range w.Warnings {
		if !slices.ContainsFunc(first.Warnings, func(warning string) bool { return strings.Contains(warning, part) }) {
			t.Errorf("no warning mentions %q", part)
		}
	}
}
