package capacity

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

func TestALostVMRestartsWithoutItsPast(t *testing.T) {
	apart := f.Apart(corev1.LabelTopologyZone, f.Matching("k", "v"))
	for name, tc := range map[string]struct {
		parts    f.Parts
		stranded int
	}{
		"on an older CPU":      {f.Parts{f.Node("a").CPUModel(f.DefaultVendor, "Newer", f.DefaultModel), f.Node("b"), f.VM("one").On("a")}, 0},
		"in its own zone":      {f.Parts{f.Node("a").Zone("z"), f.Node("b").Zone("z"), f.VM("one").On("a").Label("k", "v").Placed(apart)}, 0},
		"but not past a taint": {f.Parts{f.Node("a"), f.Node("b").Taint("x", corev1.TaintEffectNoSchedule), f.VM("one").On("a")}, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := f.Snapshot(tc.parts)
			if got := Assess(s, policy.Default(), "").Hosts[0].Stranded; len(got) != tc.stranded {
				t.Errorf("stranded %+v, want %d", got, tc.stranded)
			}
		})
	}
}
