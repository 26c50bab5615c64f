package report

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/virt-rebalancer/virt-rebalancer/internal/doctor"
)

func TestDiagnosis(t *testing.T) {
	d := OfFindings(doctor.Findings{
		{Check: "limits", Status: doctor.OK, Message: "fine"},
		{Check: "psi", Status: doctor.Failed, Message: "bad\x1b", Objects: []string{"a", "b", "c", "d", "e", "f"}, Fix: "mend"},
	})
	const text = `OK      limits  fine
Failed  psi     bad\x1b
                a, b, c, d, e and 1 more; -o json lists all
                Fix: mend

Not ready.  1 failure, 0 warnings, 0 skipped
`
	if diff := cmp.Diff(text, d.Text(false)); diff != "" {
		t.Error(diff)
	}
	const sample = `{"apiVersion":"virt-rebalancer.io/v1alpha1","kind":"Diagnosis","ready":false,"findings":[` +
		`{"check":"limits","status":"OK","message":"fine"},` +
		`{"check":"psi","status":"Failed","message":"bad\u001b","objects":["a","b","c","d","e","f"],"fix":"mend"}]}`
	if data, err := json.Marshal(d); err != nil || string(data) != sample {
		t.Errorf("got %s (%v)", data, err)
	}
}
