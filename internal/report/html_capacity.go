package report

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/capacity"
)

func (c *Capacity) webPage() webPage {
	o := &outline{}
	p := &page{outline: o}
	p.warnings(c.Warnings)
	first := len(o.sections)
	c.answers(capacityPage{p})
	if len(c.Hosts) > 0 {
		o.sections[first].Charts = []chart{lossBars(c.Hosts[:min(len(c.Hosts), openRows)])}
	}
	return webPage{Title: "Capacity", Subtitle: stamp(c.Created), Lead: c.summary(), Sections: o.sections}
}

// lossBars shows each host's VMs, and how many of them could restart nowhere else.
func lossBars(losses []capacity.Loss) chart {
	c := newChart("The VMs that each host's failure would displace", rowHeight*float64(len(losses)))
	most := 1.0
	for _, l := range losses {
		most = max(most, float64(l.VMs))
	}
	for i, l := range losses {
		y := rowHeight * float64(i)
		track := box{labelWidth, y + 5, 420, rowHeight - 10}
		fit, all := float64(l.VMs-len(l.Stranded))/most, float64(l.VMs)/most
		c.name("end", labelWidth-10, y+baseline, l.Name)
		c.path("bar", track.part(0, fit).path(), "fit elsewhere")
		class, label := "", count(l.VMs, "VM")
		if n := len(l.Stranded); n > 0 {
			c.path("hot changed", track.part(fit, all).path(), "no room elsewhere")
			class, label = "bad", label+", "+describeStranded(l, "host")
		}
		if n := l.Down(); n > 0 {
			class, label = "bad", label+"; "+count(n, "hosted cluster")+" down"
		}
		c.text(class, track.across(all)+8, y+baseline, label)
	}
	return c
}
