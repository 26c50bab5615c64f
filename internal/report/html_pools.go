package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
)

const (
	// gridColumns is the most hosts that fit across the page twice.
	gridColumns = 15
	gridCell    = 26.0
)

func poolSection(pools []plan.Pool, nodes []plan.Node) section {
	s := section{Title: "Node pools by host", Note: "Each cell counts a pool's VMs on a host. An outlined cell has changed."}
	pools = slices.SortedStableFunc(slices.Values(pools), func(a, b plan.Pool) int { return cmp.Compare(poolChange(b), poolChange(a)) })
	hosts := map[string]bool{}
	for _, n := range nodes {
		hosts[n.Name] = true
	}
	var rows []row
	for _, p := range pools {
		for _, host := range poolHosts(p) {
			hosts[host] = true
		}
		rows = append(rows, row{plain.of(p.Namespace + "/" + p.Name), plain.of(poolExtent(p.Before)), plain.of(poolExtent(p.After))})
	}
	var columns []string
	if len(hosts) <= gridColumns {
		columns = slices.Sorted(maps.Keys(hosts))
	} else {
		s.Note += " Each row has its own hosts, those that change most first; point at a cell for the name."
	}
	grid := poolGrid(pools[:min(len(pools), openRows)], columns)
	if len(pools) > openRows {
		grid.Caption = fmt.Sprintf("The %d of %d pools that change most", openRows, len(pools))
	}
	s.Charts, s.Tables = []chart{grid}, []table{newTable([]string{"node pool", "before", "after"}, rows, 0)}
	return s
}

// poolChange counts the VMs that hosts lose.
func poolChange(p plan.Pool) (vms int) {
	for host, before := range p.Before {
		vms += max(0, before-p.After[host])
	}
	return vms
}

// poolHosts lists the hosts that have any of a pool: those that change most first, then the fullest.
func poolHosts(p plan.Pool) []string {
	hosts := slices.AppendSeq(slices.Collect(maps.Keys(p.Before)), maps.Keys(p.After))
	change := func(host string) int { return max(p.Before[host]-p.After[host], p.After[host]-p.Before[host]) }
	slices.SortFunc(hosts, func(a, b string) int {
		return cmp.Or(cmp.Compare(change(b), change(a)), cmp.Compare(p.Before[b], p.Before[a]), cmp.Compare(a, b))
	})
	return slices.Compact(hosts)
}

// poolGrid draws the grid before and after. Without columns, each pool gets its own.
func poolGrid(pools []plan.Pool, columns []string) chart {
	const panel, slantPerRune = (chartWidth - labelWidth) / 2, 6.5
	top := rowHeight
	for _, host := range columns {
		top = max(top, rowHeight+16+slantPerRune*float64(min(len(host), labelRunes)))
	}
	c := newChart("Each pool's VMs on each host, before and after", top+gridCell*float64(len(pools))+2)
	for side, title := range sides {
		x := labelWidth + panel*float64(side)
		c.text("bold", x, baseline, title)
		for i, host := range columns {
			c.name("dim", x+gridCell*float64(i)+baseline, top-5, host).Place += " rotate(-75)"
		}
	}
	for i, p := range pools {
		y, hosts := top+gridCell*float64(i), columns
		if hosts == nil {
			hosts = poolHosts(p)
		}
		c.name("end", labelWidth-10, y+baseline, p.Namespace+"/"+p.Name)
		c.poolRow(labelWidth, y, hosts, p.Before, p.Before)
		c.poolRow(labelWidth+panel, y, hosts, p.After, p.Before)
	}
	return c
}

func (c *chart) poolRow(x, y float64, hosts []string, counts, before map[string]int) {
	if len(hosts) > gridColumns {
		const shown = gridColumns - 3
		c.text("dim", x+gridCell*shown+4, y+baseline, "+"+count(len(hosts)-shown, "host"))
		hosts = hosts[:shown]
	}
	for i, host := range hosts {
		vms, square := counts[host], box{x + gridCell*float64(i), y, gridCell - 3, gridCell - 3}
		class := []string{"track", "shade1", "shade2", "shade3"}[min(3, vms)]
		if vms != before[host] {
			class += " changed"
		}
		tip := host + ": " + count(vms, "VM")
		c.path(class, square.path(), tip)
		if vms > 0 {
			c.text("middle", square.across(0.5), y+baseline, strconv.Itoa(vms))
			c.Texts[len(c.Texts)-1].Tip = Escape(tip)
		}
	}
}
