package cycle

import (
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

func TestTheTimeLeftHonoursAMigrationPolicysBandwidth(t *testing.T) {
	const gib = 1 << 30
	for limit, want := range map[float64]time.Duration{0: 23 * time.Second, 4 * gib: 23 * time.Second, gib / 16: 143 * time.Second} {
		same(t, "time", want, ExpectedTime([]move.Move{{Wave: 1, MemoryBytes: 8 * gib, BandwidthLimit: limit}}, gib))
	}
}
