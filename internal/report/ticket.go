package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// Origin says under which policy a plan was made.
type Origin struct {
	Sources []string    `json:"sources,omitempty"`
	Mode    policy.Mode `json:"mode,omitempty"`
}

func originOf(p *plan.Plan) Origin { return Origin{p.Policy().Sources, p.Policy().Mode} }

func sized(p *plan.Plan) []Move {
	moves := planned(p.Moves)
	for i, m := range moves {
		if m.Action == move.Migrate {
			moves[i].Size = p.Sizes[m.Workload()]
		}
	}
	return moves
}

// expectedTime leaves out the moves that are only shown.
func expectedTime(p *plan.Plan) time.Duration {
	bandwidth := p.Policy().Cost.Bandwidth
	if bandwidth <= 0 {
		return 0
	}
	made := slices.DeleteFunc(slices.Clone(p.Moves), func(m move.Move) bool { return m.Mode == move.Predictive })
	return cycle.ExpectedTime(made, bandwidth).Round(time.Second)
}

// ticket gives what a change ticket asks for.
func (p *page) ticket(d *Document) {
	var rows []row
	add := func(name, value string) {
		if value != "" {
			rows = append(rows, row{dim.of(name), plain.of(value)})
		}
	}
	add("Cluster", d.Cluster)
	add("Policy", strings.Join(d.Policy.Sources, ", then "))
	add("Mode", string(d.Policy.Mode))
	if d.ExpectedSeconds > 0 {
		add("Expected time", "about "+brief(time.Duration(d.ExpectedSeconds)*time.Second)+", without any wait for approval or between waves")
	}
	p.section("The change", "", rows)
}

func describeSize(size plan.Size) string {
	if size.VCPUs == 0 {
		return ""
	}
	text := count(int(math.Ceil(size.VCPUs)), "vCPU")
	if size.MemoryBytes > 0 {
		text += fmt.Sprintf(", %g GiB", math.Round(100*float64(size.MemoryBytes)/(1<<30))/100)
	}
	return text
}

// restraintOf says what keeps a move from starting by itself, if anything does.
func restraintOf(m Move) string {
	text := map[move.Mode]string{move.Manual: "waits for approval", move.Predictive: "is only shown"}[m.Mode]
	switch {
	case text == "" || m.Result != "":
		return ""
	case m.Rule != "":
		return fmt.Sprintf("%s: the workload rule %s sets the mode %s", text, m.Rule, m.Mode)
	}
	return text
}
