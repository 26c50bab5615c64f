package sim

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/maintenance"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

func (p *play) askForDrain(name string, value *string) {
	p.must(p.Edit(p.t.Context(), name, cycle.NodeEdit{Annotations: map[string]*string{wellknown.DrainAnnotation: value}}))
}

// serveDrains runs the controller's part for a quarter of an hour. No node may read Drained while something is on it.
func (p *play) serveDrains() (drains []maintenance.Drain) {
	for range 30 {
		_, err := p.cycle.Follow(p.t.Context())
		p.must(err)
		_, _, err = maintenance.DrainAnnotated(p.t.Context(), p.cycle)
		p.must(err)
		drains = maintenance.Drains(p.list().Nodes)
		for _, d := range drains {
			if d.Status == maintenance.Drained && (len(p.tenants(p.host(d.Node))) > 0 || !d.Cordoned) {
				p.t.Errorf("at %s it reports %+v too soon", p.Elapsed(), d)
			}
		}
		p.sleep(30 * time.Second)
	}
	p.checkPromises()
	return drains
}

func TestADrainByAnnotationUndoesOnlyItsOwnCordon(t *testing.T) {
	for _, cordonedBefore := range []bool{false, true} {
		p := playOf(t, withOSDs)
		if cordonedBefore {
			p.cordon(p.host("host-2"))
		}
		p.askForDrain("host-2", new("firmware"))
		if drains := p.serveDrains(); len(drains) != 1 || drains[0].Status != maintenance.Drained {
			t.Fatalf("got %+v", drains)
		}
		writes := p.watch.writes
		if p.serveDrains(); p.watch.writes > writes {
			t.Errorf("a node that is drained got %d more writes", p.watch.writes-writes)
		}
		p.askForDrain("host-2", nil)
		if drains, h := p.serveDrains(), p.host("host-2"); len(drains)+len(h.node.Annotations) > 0 || h.Cordoned != cordonedBefore {
			t.Errorf("cordoned before: %t; it leaves %+v, cordoned: %t", cordonedBefore, h.node.Annotations, h.Cordoned)
		}
	}
}

func TestAnAnnotatedNodeThatCannotBeEmptiedIsLeftOpen(t *testing.T) {
	p := playOf(t, fourHosts+"  - {name: gpu, host: host-4, notMigratable: HostDeviceNotLiveMigratable}")
	p.askForDrain("host-4", new(""))
	p.askForDrain("host-1", new("false"))
	drains := p.serveDrains()
	if len(drains) != 1 || drains[0].Status != maintenance.Blocked || !strings.Contains(drains[0].Detail, "default/gpu on host-4: NotMigratable") {
		t.Errorf("got %+v", drains)
	}
	if len(p.Moves())+len(p.cordonedHosts()) > 0 {
		t.Errorf("it made %v, and cordoned %v", p.attempts(), p.cordonedHosts())
	}
}

func TestAnnotatedNodesAreDrainedAsFarAsThereIsRoom(t *testing.T) {
	p := playOf(t, fourHosts)
	for _, h := range p.hosts {
		p.askForDrain(h.Name, new("true"))
	}
	var got []maintenance.DrainStatus
	for _, d := range p.serveDrains() {
		got = append(got, d.Status)
	}
	if want := []maintenance.DrainStatus{maintenance.Drained, maintenance.Drained, maintenance.Blocked, maintenance.Blocked}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
