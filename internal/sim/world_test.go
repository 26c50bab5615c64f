package sim

import (
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/migrator"
)

func TestSchedulerPlacesAReplacement(t *testing.T) {
	const (
		softTaint = "taints: [{key: k, effect: PreferNoSchedule}]"
		spread    = "spread: [{maxSkew: 1, topologyKey: kubernetes.io/hostname, whenUnsatisfiable: ScheduleAnyway}]"
	)
	for name, c := range map[string]struct{ b, web, want string }{
		"default spread parts siblings":    {want: "b"},
		"a soft taint outweighs spread":    {b: softTaint, web: spread, want: "a"},
		"a tolerated taint weighs nothing": {b: softTaint, web: spread + ", tolerations: [{key: k, operator: Exists}]", want: "b"},
		"a full host is filtered out":      {b: "memoryGiB: 0.5", want: "a"},
	} {
		t.Run(name, func(t *testing.T) {
			p := playOf(t, "hosts: [{name: a}, {name: b, "+c.b+"}]\npods: [{name: web, hosts: {a: 3}, "+c.web+"}]")
			p.force(move.Evict, "web-1", "b")
			p.sleep(time.Minute)
			if got := p.workloads[0].pod; got.Spec.NodeName != c.want || !got.ready {
				t.Errorf("the replacement is on %q and %s, want it running on %s", got.Spec.NodeName, got.Status.Phase, c.want)
			}
		})
	}
}

func TestAMigrationLeavesItsTraces(t *testing.T) {
	p := playOf(t, oneVM)
	p.force(move.Migrate, "it", "b")
	during, err := p.Objects(t.Context())
	p.must(err)
	p.sleep(time.Minute)
	after, err := p.Objects(t.Context())
	p.must(err)

	// The earlier listing is checked last, to show that nothing changed it.
	if len(during.Pods) != 2 || during.Pods[0].Status.Phase != corev1.PodRunning || during.VMIs[0].Status.NodeName != "a" {
		t.Errorf("in mid-migration there are %d pods and the VM is on %s, want two running pods and a", len(during.Pods), during.VMIs[0].Status.NodeName)
	}
	active, source := after.Pods[0], after.Pods[1]
	if pin := active.Spec.NodeSelector[corev1.LabelHostname]; pin != "b" || source.Status.Phase != corev1.PodSucceeded {
		t.Errorf("the launcher selects %q and the source is %s, want b and Succeeded", pin, source.Status.Phase)
	}
	if request, ours := migrator.RequestOf(after.Migrations[0]); !ours || request.From != "a" || request.To != "b" || request.Unpinned {
		t.Errorf("the migrator reads the migration as %+v, want its own, pinned from a to b", request)
	}
}
