package plan_test

import (
	"encoding/csv"
	"fmt"
	"os"
	"testing"

	corev1 "k8s.io/api/core/v1"

	f "github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

func requesting(name, cores, gib string) *f.VMBuilder {
	return f.VM(name).Size(1, gib+"Gi").WithLauncher(func(b *f.PodBuilder) { b.Requests(corev1.ResourceCPU, cores) })
}

// readPlacement reads the rows kind,name,host,cores,memory_gib,movable. Every core is requested in full, and little of it used.
func readPlacement(b *testing.B, file string) (parts f.Parts) {
	opened, err := os.Open(file)
	if err != nil {
		b.Fatal(err)
	}
	defer opened.Close()
	rows, err := csv.NewReader(opened).ReadAll()
	if err != nil {
		b.Fatal(err)
	}
	readings := f.Readings()
	for _, row := range rows[1:] {
		name, host, cores, gib := row[1], row[2], row[3], row[4]
		if row[0] == "host" {
			parts = append(parts, f.Node(name).Offers(corev1.ResourceCPU, cores).Offers(corev1.ResourceMemory, gib+"Gi"))
			readings.Node(name, 0.2, 0.2)
			continue
		}
		vm := requesting(name, cores, gib).On(host)
		if readings.VM(name, host, 0.2, 1); row[5] != "true" {
			vm.NotMigratable()
		}
		parts = append(parts, vm)
	}
	return append(parts, readings)
}

// BenchmarkPacking makes room for 80 Pending VMs in the placement that PLACEMENT names.
func BenchmarkPacking(b *testing.B) {
	file := os.Getenv("PLACEMENT")
	if file == "" {
		b.Skip("set PLACEMENT to a CSV file of hosts and VMs")
	}
	parts := readPlacement(b, file)
	for i := range 80 {
		parts = append(parts, requesting(fmt.Sprint("pending-", i), "16", "32").Pending())
	}
	in := f.Input(parts)
	for _, moves := range []int{10, 25, 50} {
		b.Run(fmt.Sprint(moves, " moves"), func(b *testing.B) {
			p, served := policy.Default(), map[string]bool{}
			p.Limits.PlanSize = moves
			for b.Loop() {
				for _, m := range plan.Make(usage.Build(in), p).Moves {
					if m.Goal == move.Pending {
						served[m.Room.Name] = true
					}
				}
			}
			b.ReportMetric(float64(len(served)), "more-VMs")
		})
	}
}
