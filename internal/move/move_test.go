package move_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

func TestJSONForms(t *testing.T) {
	for name, tc := range map[string]struct {
		value any
		want  string
	}{
		"move": {
			move.Move{Action: move.Migrate, Namespace: "ns", Name: "db", From: "a", To: "b", Goal: move.Spread, Wave: 1, Reason: "why"},
			`{"action":"Migrate","namespace":"ns","name":"db","from":"a","to":"b","goal":"Spread","wave":1,"reason":"why"}`,
		},
		"blocked node": {
			move.Blocked{Node: "a", Goal: move.Load, Problem: "hot", Reason: move.NotMigratable, Detail: "disk"},
			`{"namespace":"","name":"","node":"a","goal":"Load","problem":"hot","reason":"NotMigratable","detail":"disk"}`,
		},
		"record under way": {
			move.Record{Action: move.Evict, Namespace: "ns", Name: "web", Goal: move.Rules, From: "a", To: "b", Started: time.Unix(0, 0).UTC()},
			`{"action":"Evict","namespace":"ns","name":"web","goal":"Rules","from":"a","to":"b","started":"1970-01-01T00:00:00Z"}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got, err := json.Marshal(tc.value); err != nil || string(got) != tc.want {
				t.Errorf("got %s, %v\nwant %s", got, err, tc.want)
			}
		})
	}
}

func TestWhichResultsFailed(t *testing.T) {
	for result, want := range map[move.Result]bool{
		"": false, move.Succeeded: false, move.Skipped: false,
		move.Failed: true, move.Misplaced: true, move.Unschedulable: true, move.Stalled: true, move.Returned: true,
	} {
		if r := (move.Record{Result: result}); r.Failed() != want || r.UnderWay() != (result == "") {
			t.Errorf("%q: failed %t, under way %t", result, r.Failed(), r.UnderWay())
		}
	}
}

func TestOwnerParts(t *testing.T) {
	if kind, name, owned := (move.Record{Owner: "ReplicaSet/web"}).OwnerParts(); kind != "ReplicaSet" || name != "web" || !owned {
		t.Errorf("got %q, %q, %t", kind, name, owned)
	}
	if _, _, owned := (move.Record{}).OwnerParts(); owned {
		t.Error("a record without an owner is owned")
	}
}

type countedName struct{ uses *int }

func (n countedName) String() string {
	*n.uses++
	return "db"
}

func TestARefusalIsWordedOnlyWhenAsked(t *testing.T) {
	var uses int
	r := move.Refuse(move.Busy, "%s is migrating", countedName{&uses})
	if !r.Refused() || uses > 0 {
		t.Errorf("refused %t, worded %d times", r.Refused(), uses)
	}
	if got, want := r.String(), "Busy: db is migrating"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if none := (move.Refusal{}); none.Refused() || none.Detail() != "" {
		t.Errorf("the zero value refuses: %s", none)
	}
}
