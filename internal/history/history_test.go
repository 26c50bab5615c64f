package history

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
	"sigs.k8s.io/yaml"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

var epoch = time.Date(2026, time.January, 5, 9, 0, 0, 0, time.UTC)

func record(name string, minute int, result move.Result) move.Record {
	return move.Record{
		Action: move.Migrate, Namespace: "ns", Name: name, Migration: "m-" + name,
		Started: epoch.Add(time.Duration(minute) * time.Minute), Result: result,
	}
}

type world struct {
	*fake.Clientset
	t *testing.T
}

func newWorld(t *testing.T, data map[string]string) world {
	if data == nil {
		return world{fake.NewClientset(), t}
	}
	return world{fake.NewClientset(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "state", Name: Name}, Data: data}), t}
}

func (w world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

func (w world) store() *Store { return New(w.CoreV1().ConfigMaps("state")) }

func (w world) load(s *Store) []move.Record {
	w.t.Helper()
	records, err := s.Load(w.t.Context())
	w.must(err)
	return records
}

func (w world) add(s *Store, records ...move.Record) {
	w.t.Helper()
	w.must(s.Save(w.t.Context(), append(w.load(s), records...)))
}

func (w world) want(s *Store, records ...move.Record) {
	w.t.Helper()
	if diff := cmp.Diff(records, w.load(s)); diff != "" {
		w.t.Errorf("records (-want +got):\n%s", diff)
	}
}

func (w world) wantWarning(s *Store, want string) {
	w.t.Helper()
	if got := strings.Join(s.Warnings(), "\n"); (got == "") != (want == "") || !strings.Contains(got, want) {
		w.t.Errorf("got the warnings %q, want %q", got, want)
	}
}

func (w world) writes() int {
	return len(slices.DeleteFunc(w.Actions(), func(a clienttesting.Action) bool { return a.GetVerb() == "get" }))
}

func (w world) text() string {
	object, err := w.CoreV1().ConfigMaps("state").Get(w.t.Context(), Name, metav1.GetOptions{})
	w.must(err)
	return object.Data[recordsKey]
}

func (w world) fail(verb string, times int, err error) {
	w.PrependReactor(verb, "configmaps", func(clienttesting.Action) (bool, runtime.Object, error) {
		times--
		return times >= 0, nil, err
	})
}

func TestTheStoredSample(t *testing.T) {
	var sample corev1.ConfigMap
	text, err := os.ReadFile("testdata/v1.yaml")
	if err = errors.Join(err, yaml.UnmarshalStrict(text, &sample)); err != nil {
		t.Fatal(err)
	}
	w := newWorld(t, sample.Data)
	w.want(w.store(), move.Record{
		Action: move.Migrate, Namespace: "ns", Name: "db", UID: "u1", Goal: move.Load, From: "a", To: "b", Migration: "m-db",
		Started: epoch, Ended: epoch.Add(time.Minute), Result: move.Misplaced, Landed: "c", Detail: "astray",
	}, move.Record{
		Action: move.Evict, Namespace: "ns", Name: "web-1", UID: "u2", Owner: "ReplicaSet/web", Goal: move.Spread,
		From: "a", To: "b", Started: epoch.Add(2 * time.Minute),
	})
	w.add(w.store(), record("new", 9, ""))
	if got := w.text(); !strings.Contains(got, `"ofALaterRelease":7`) || !strings.Contains(got, "m-new") {
		t.Errorf("want the new record, and the unknown field kept:\n%s", got)
	}
}

func TestOnlyAChangeIsWritten(t *testing.T) {
	w := newWorld(t, nil)
	s := w.store()
	w.add(s)
	wordy := record("db", 0, move.Failed)
	wordy.Detail = "x" + strings.Repeat("é", maxDetail)
	w.add(s, wordy)
	w.add(s)
	w.add(w.store(), wordy)
	if w.writes() != 1 || !s.Stored() {
		t.Errorf("got %d writes and stored %t, want one write", w.writes(), s.Stored())
	}
	w.must(s.Save(t.Context(), nil))
	w.want(w.store())
}

func TestAConflictIsMerged(t *testing.T) {
	w := newWorld(t, nil)
	one, other := w.store(), w.store()
	w.add(one, record("expired", 0, move.Succeeded), record("shared", 1, ""))
	w.add(other, record("shared", 1, move.Failed), record("theirs", 2, ""))
	w.fail("update", 1, apierrors.NewConflict(corev1.Resource("configmaps"), Name, errors.New("modified")))
	w.must(one.Save(t.Context(), []move.Record{record("shared", 1, ""), record("ours", 3, "")}))
	w.want(w.store(), record("shared", 1, move.Failed), record("theirs", 2, ""), record("ours", 3, ""))
	w.wantWarning(one, "")
}

func TestAWriteThatMetAnOutageIsRepeated(t *testing.T) {
	w := newWorld(t, nil)
	s := w.store()
	w.fail("create", 1, apierrors.NewServiceUnavailable("restarting"))
	w.add(s, record("a", 0, move.Succeeded))
	w.add(s)
	w.want(w.store(), record("a", 0, move.Succeeded))
}

func TestTheBoundSparesMovesUnderWay(t *testing.T) {
	w := newWorld(t, nil)
	records := []move.Record{record("going", 0, "")}
	for i := range 6000 {
		records = append(records, record(fmt.Sprint("vm-", i), i+1, move.Succeeded))
	}
	w.add(w.store(), records...)
	kept := w.load(w.store())
	if size := len(w.text()); size > maxBytes+8 || size < maxBytes/2 || kept[0].Name != "going" || kept[len(kept)-1].Name != "vm-5999" {
		t.Errorf("kept %d bytes, from %s to %s", size, kept[0].Name, kept[len(kept)-1].Name)
	}
}

func TestAFullHistoryDropsWhatIsLeastNeeded(t *testing.T) {
	const many = 6000
	eviction := func(i int) move.Record {
		r := record(fmt.Sprint("pod-", i), i, move.Succeeded)
		r.Action, r.Migration = move.Evict, ""
		return r
	}
	again := func(i int) move.Record {
		r := record("restless", i, move.Succeeded)
		r.Migration = fmt.Sprint("m-", i)
		return r
	}
	another := func(i int) move.Record { return record(fmt.Sprint("vm-", i), i, move.Succeeded) }
	for name, c := range map[string]struct {
		needed move.Record
		flood  func(int) move.Record
	}{
		"a migration among evictions":        {record("db", 0, move.Succeeded), eviction},
		"a migration among superseded ones":  {record("db", 0, move.Succeeded), again},
		"the last eviction among migrations": {eviction(0), another},
	} {
		records := []move.Record{c.needed}
		for i := range many {
			records = append(records, c.flood(i+1))
		}
		text, kept, err := encode(records, nil)
		_, first := kept[keyOf(c.needed)]
		_, last := kept[keyOf(c.flood(many))]
		if err != nil || !first || !last || len(kept) > many || len(text) > maxBytes+8 {
			t.Errorf("%s: kept it: %t, the newest: %t, in %d bytes (%v)", name, first, last, len(text), err)
		}
	}
}

func TestADeletedObjectIsWrittenAfresh(t *testing.T) {
	w := newWorld(t, nil)
	s, db := w.store(), record("db", 0, move.Failed)
	w.add(s, db)
	w.must(w.CoreV1().ConfigMaps("state").Delete(t.Context(), Name, metav1.DeleteOptions{}))
	w.add(s)
	w.wantWarning(s, "was deleted")
	w.want(w.store(), db)
}

func TestACorruptObjectIsWrittenAfresh(t *testing.T) {
	for _, data := range []map[string]string{
		{}, {"version": "x"}, {"version": "1", "records": "[{"}, {"version": "1", "records": "[null, 3, {}]"},
	} {
		w := newWorld(t, data)
		s, db := w.store(), record("db", 0, move.Failed)
		w.add(s, db)
		w.wantWarning(s, "is corrupt")
		w.want(w.store(), db)
		w.add(s)
		w.wantWarning(s, "")
	}
}

func TestWorkGoesOnFromMemory(t *testing.T) {
	forbidden := apierrors.NewForbidden(corev1.Resource("configmaps"), Name, errors.New("no right"))
	for warning, c := range map[string]struct {
		data   map[string]string
		verb   string
		err    error
		writes int
	}{
		"a newer virt-rebalancer": {data: map[string]string{"version": "2"}, verb: "none"},
		"read the ConfigMap":      {verb: "get", err: forbidden},
		"write the ConfigMap":     {verb: "create", err: forbidden, writes: 1},
		"--state-namespace":       {verb: "create", err: apierrors.NewNotFound(corev1.Resource("namespaces"), "state"), writes: 1},
	} {
		t.Run(warning, func(t *testing.T) {
			w := newWorld(t, c.data)
			w.fail(c.verb, 100, c.err)
			s, db := w.store(), record("db", 0, move.Failed)
			w.add(s, db)
			w.add(s)
			w.want(s, db)
			w.wantWarning(s, warning)
			if s.Stored() || w.writes() != c.writes {
				t.Errorf("got %d writes and stored %t, want %d and false", w.writes(), s.Stored(), c.writes)
			}
		})
	}
}
