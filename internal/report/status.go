package report

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/api"
	"github.com/virt-rebalancer/virt-rebalancer/internal/maintenance"
	"github.com/virt-rebalancer/virt-rebalancer/internal/pause"
)

// PauseChange is the result of pause or resume.
type PauseChange struct {
	Paused bool `json:"paused"`
	// Pause is the one that was set, or the one that was lifted if there was any.
	Pause *pause.Pause `json:"pause,omitempty"`
}

// Text implements Printable.
func (c PauseChange) Text(colour bool) string {
	text := "Balancing was not paused."
	switch {
	case c.Paused:
		text = sentence(c.Pause.String()) + " Moves under way go on."
	case c.Pause != nil:
		text = "The pause is lifted."
	}
	p := &page{colour: colour}
	p.grid("", []row{{plain.of(text)}})
	return p.String()
}

func sentence(text string) string { return strings.ToUpper(text[:1]) + text[1:] + "." }

// Status is what the controller is doing, and what holds it back.
type Status struct {
	Now time.Time `json:"time"`
	// Namespace is where the controller's Lease was looked for.
	Namespace string `json:"namespace"`
	// Controller is the holder of that Lease. It is empty if none is running.
	Controller string `json:"controller,omitempty"`
	api.PolicyStatus
	Pause *pause.Pause       `json:"pause,omitempty"`
	Plan  *api.RebalancePlan `json:"plan,omitempty"`
	// Maintenance holds the hosts of a rolling maintenance, and Drains those that an annotation drains.
	Maintenance []maintenance.Host  `json:"maintenance,omitempty"`
	Drains      []maintenance.Drain `json:"drains,omitempty"`
}

// Text implements Printable.
func (s Status) Text(colour bool) string {
	p, rows := &page{colour: colour}, []row{}
	add := func(name string, value cell) { rows = append(rows, row{dim.of(name), value}) }
	if s.Controller == "" {
		add("Controller", yellow.ofFormat("none is running in the namespace %s; --state-namespace names another", s.Namespace))
	} else {
		add("Controller", plain.of(s.Controller))
		s.describeController(add)
	}
	if s.Pause != nil {
		add("Pause", yellow.of(s.Pause.String()))
	}
	p.grid("", rows)
	p.hosts(s.Maintenance)
	p.drains(s.Drains)
	if s.Plan != nil {
		p.recommendation(s.Plan)
	}
	return p.String()
}

func (s Status) describeController(add func(name string, value cell)) {
	state := s.State
	if acting := meta.FindStatusCondition(s.Conditions, api.Acting); acting != nil && s.Pause == nil {
		state += ": " + acting.Message
	}
	add("State", plain.of(cmp.Or(state, "starting")))
	if s.Mode != "" {
		add("Mode", plain.of(s.Mode))
		add("Policy", plain.of("from "+strings.Join(s.Sources, ", then ")))
	}
	if s.HotHosts != nil {
		add("Hot hosts", plain.ofFormat("%d", *s.HotHosts))
	}
	add("Moves under way", plain.ofFormat("%d", s.MovesUnderWay))
	if s.LastCycleTime != nil {
		add("Last cycle", plain.ofFormat("%s ago", max(0, s.Now.Sub(s.LastCycleTime.Time)).Round(time.Second)))
	}
	for _, kind := range []string{api.ConfigValid, api.CycleSucceeded} {
		if c := meta.FindStatusCondition(s.Conditions, kind); c != nil && c.Status == metav1.ConditionFalse {
			add("Fault", red.of(c.Message))
		}
	}
}

// Recommendation is a RebalancePlan object.
type Recommendation struct{ *api.RebalancePlan }

// Text implements Printable.
func (r Recommendation) Text(colour bool) string {
	p := &page{colour: colour}
	p.recommendation(r.RebalancePlan)
	return p.String()
}

func (p *page) recommendation(plan *api.RebalancePlan) {
	var rows []row
	waiting := 0
	for i, m := range plan.Moves {
		state := plan.StateOf(i)
		// The controller may not have seen an approval yet.
		if state == api.Waiting && plan.Approves(m) {
			state = api.Approved
		}
		if state == api.Waiting {
			waiting++
		}
		rows = append(rows, row{
			plain.of(string(state)), plain.of(string(m.Action)), plain.of(m.Workload()), fromTo(m.From, m.To, ""), cyan.of(string(m.Goal)), dim.of(m.Reason),
		})
		if i < len(plan.Status.Moves) && plan.Status.Moves[i].Detail != "" {
			rows = append(rows, row{{}, yellow.of(plan.Status.Moves[i].Detail)})
		}
	}
	note := "every move is approved"
	switch {
	case !plan.Open():
		note = "it can no longer be approved"
	case waiting > 0:
		note = fmt.Sprintf("%d of %s waiting for 'virt-rebalancer approve %s'", waiting, count(len(plan.Moves), "move"), plan.Name)
	}
	p.heading("Recommendation "+plan.Name, note)
	p.grid("  ", rows)
}
