package report

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/capacity"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// Capacity is what a cluster could lose, take and give up.
type Capacity struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	*capacity.Report
}

// OfCapacity returns the document for a capacity report.
func OfCapacity(r *capacity.Report) *Capacity {
	return &Capacity{APIVersion: "virt-rebalancer.io/v1alpha1", Kind: "Capacity", Report: r}
}

// capacityRows keeps each table of a large cluster on one screen.
const capacityRows = 20

// capacityPage has a table for each question of the report.
type capacityPage struct{ *page }

// Text gives each question a table, and leaves out those that do not arise.
func (c *Capacity) Text(colour bool) string {
	p := &page{colour: colour}
	for _, line := range c.summary() {
		p.grid("", []row{{bold.of(line)}})
	}
	c.answers(capacityPage{p})
	p.warnings(c.Warnings)
	return p.String()
}

func (c *Capacity) answers(p capacityPage) {
	p.losses("host", c.Hosts)
	p.losses("zone", c.Zones)
	if c.TopologyKey != corev1.LabelTopologyZone && c.TopologyKey != corev1.LabelHostname {
		p.losses(path.Base(c.TopologyKey), c.Domains)
	}
	p.headroom(c.Pools)
	p.sizes(c.Sizes)
	p.admissions(c.Admissions)
	p.autoscalers(c.Clusters)
	p.growth(c.Growth, c.Unmet)
	p.heading("Hosts that could go", strconv.Itoa(len(c.Spare)))
	var spare []row
	for names := range slices.Chunk(c.Spare, 4) {
		spare = append(spare, row{plain.of(strings.Join(names, ", "))})
	}
	p.grid("  ", p.fitted(spare, capacityRows))
}

func (p capacityPage) titled(title, note string, columns []string, rows []row) {
	if len(rows) == 0 {
		return
	}
	p.heading(title, note)
	if p.outline != nil {
		p.outline.table(newTable(columns, rows, openRows))
		return
	}
	var head row
	for _, column := range columns {
		head = append(head, dim.of(column))
	}
	p.grid("  ", append([]row{head}, shorten(rows, capacityRows)...))
}

func (p capacityPage) losses(place string, losses []capacity.Loss) {
	var rows []row
	for _, l := range losses {
		lead := row{plain.of(l.Name), plain.ofFormat("%d", l.VMs), green.of("all fit")}
		if len(l.Stranded) > 0 {
			lead[2] = red.of(describeStranded(l, place))
		} else if l.VMs == 0 {
			lead[2] = dim.of("-")
		}
		if len(l.Clusters) == 0 {
			rows = append(rows, append(lead, dim.of("-")))
		}
		for _, e := range l.Clusters[:min(len(l.Clusters), max(1, l.Down()))] {
			status := cell{}
			if e.Down {
				status = red.of("goes down")
			}
			rows = append(rows, append(lead, plain.of(e.Cluster), lostShare(e.Workers), lostShare(e.Etcd), status))
			lead = make(row, len(lead))
		}
	}
	p.titled("If a "+place+" fails", "the worst first", []string{place, "VMs", "elsewhere", "hardest hit", "workers", "etcd", ""}, rows)
}

func describeStranded(l capacity.Loss, place string) string {
	var parts []string
	if n := len(l.Stranded) - l.Pinned(); n > 0 {
		parts = append(parts, fmt.Sprintf("no room for %d", n))
	}
	if n := l.Pinned(); n > 0 {
		parts = append(parts, fmt.Sprintf("%d pinned to this %s", n, place))
	}
	return strings.Join(parts, ", ")
}

func (p capacityPage) sizes(sizes []capacity.Size) {
	var rows []row
	for _, s := range sizes {
		rows = append(rows, row{
			plain.ofFormat("%g vCPUs, %.4g GiB", s.VCPUs, float64(s.MemoryBytes)/(1<<30)), plain.ofFormat("%d", s.VMs),
			roomFor(s.More.ByRequests, 1, false), roomFor(s.More.UnderCeilings, 1, false),
		})
	}
	p.titled("Room by size", "further VMs, if no other size grows", []string{"size", "VMs", "by requests", "under ceilings"}, rows)
}

func (p capacityPage) admissions(all []move.Room) {
	var rows []row
	for _, r := range all {
		rows = append(rows, row{plain.of(r.Namespace + "/" + r.Name), plain.of(r.Node), plain.ofFormat("%d", r.Moves)})
	}
	p.titled("Waiting VMs that moves can place", "they need no new host", []string{"VM", "on", "migrations"}, rows)
}

func lostShare(s capacity.Share) cell {
	if s.Of == 0 {
		return dim.of("-")
	}
	return plain.ofFormat("%d of %d (%.0f%%)", s.Lost, s.Of, 100*s.Fraction())
}

// roomFor is red where fewer VMs fit than are wanted.
func roomFor(vms, wanted int, atLeast bool) cell {
	switch {
	case atLeast:
		return plain.ofFormat("%d or more", vms)
	case vms < wanted:
		return red.ofFormat("%d", vms)
	}
	return plain.ofFormat("%d", vms)
}

func (p capacityPage) headroom(pools []capacity.Pool) {
	var rows []row
	for _, pool := range pools {
		r := row{plain.of(pool.Namespace + "/" + pool.Name), plain.ofFormat("%d", pool.VMs), plain.ofFormat("%d", pool.Pending)}
		if more := pool.More; more != nil {
			r = append(r, roomFor(more.ByRequests, 1, more.AtLeast), roomFor(more.UnderCeilings, 1, more.AtLeast))
		} else {
			r = append(r, dim.of("size unknown"))
		}
		rows = append(rows, r)
	}
	p.titled("Room for more VMs", "if no other pool grows", []string{"node pool", "VMs", "pending", "by requests", "under ceilings"}, rows)
}

func (p capacityPage) autoscalers(clusters []capacity.HostedCluster) {
	var rows []row
	for _, c := range clusters {
		a := c.Autoscaler
		if a == nil {
			continue
		}
		r := row{plain.of(c.Name), plain.ofFormat("%d", a.Allowed)}
		for _, room := range []capacity.Room{a.Alone, a.Together} {
			r = append(r, roomFor(room.ByRequests, a.Allowed, room.AtLeast), roomFor(room.UnderCeilings, a.Allowed, room.AtLeast))
		}
		rows = append(rows, r)
	}
	p.titled("Autoscalers", "further VMs that are allowed, and that fit",
		[]string{"hosted cluster", "allowed", "alone", "under ceilings", "all at once", "under ceilings"}, rows)
}

func (p capacityPage) growth(growth []capacity.Growth, unmet []capacity.Unmet) {
	var rows []row
	for _, g := range growth {
		var why []string
		if g.BelowMinimum {
			why = append(why, "its minimum")
		}
		if g.ForFailover {
			why = append(why, "failover")
		}
		if g.PendingVMs > 0 {
			why = append(why, count(g.PendingVMs, "pending VM"))
		}
		if g.MovedVMs > 0 {
			why = append(why, count(g.MovedVMs, "VM")+" of overloaded hosts")
		}
		add := fmt.Sprintf("%d like %s", g.Add, g.Like)
		if len(g.Across) > 0 {
			add += ", in " + strings.Join(g.Across, ", ")
		}
		rows = append(rows, row{plain.of(g.Group), plain.ofFormat("%d", g.Hosts), yellow.of(add), plain.of(strings.Join(why, ", "))})
	}
	if len(growth)+len(unmet) == 0 {
		p.heading("Hosts to add", "0")
	}
	p.titled("Hosts to add", "", []string{"group", "hosts", "add", "for"}, rows)
	rows = nil
	for _, u := range unmet {
		rows = append(rows, row{red.of(string(u.Need)), plain.of(strings.TrimPrefix(fmt.Sprintf("%s/%s", u.Namespace, u.Name), "/")), plain.of(u.Detail)})
	}
	p.titled("Unmet", "no group can help within its maximum", []string{"need", "name", "why"}, rows)
}
