package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
)

func TestSimulateReplaysHistory(t *testing.T) {
	cluster := sandbox.Cluster{
		Hosts:       sandbox.Hosts(3),
		Deployments: []sandbox.Deployment{{Name: "web", Hosts: []string{"host-02", "host-03"}, Use: sandbox.Use{CPU: 0.5}}},
	}
	cluster.Hosts[1].Background.CPU = 4
	for i := range 6 {
		cluster.VMs = append(cluster.VMs, sandbox.VM{Name: fmt.Sprint("vm-", i), Host: "host-01", Use: sandbox.Use{CPU: 4}})
	}
	r := newRig(t, cluster, sandbox.Options{Metrics: sandbox.MetricsOptions{History: time.Hour, TwoReplicas: true, InstanceIsAddress: true}})

	p := r.start("simulate", "--since", "2h")
	must(t, p.cmd.Wait())
	var got struct {
		Runs []struct {
			Policy     string  `json:"policy"`
			Migrations int     `json:"migrations"`
			ExcessLoad float64 `json:"excessLoad"`
		} `json:"runs"`
	}
	must(t, json.Unmarshal(p.stdout.Bytes(), &got))
	t.Logf("%+v", got.Runs)

	// Left alone, the replay must show the sandbox's true load.
	var excess float64
	for _, load := range r.startLoads {
		excess += 100 * max(0, load.CPU-hotAbove(r.startLoads))
	}
	if len(got.Runs) != 3 {
		t.Fatalf("got %d runs, want the config's and two baselines", len(got.Runs))
	}
	for _, run := range got.Runs {
		switch run.Policy {
		case "none":
			if run.Migrations != 0 || math.Abs(run.ExcessLoad-excess) > 0.5 {
				t.Errorf("got %+v, want no migration and an excess of %.1f", run, excess)
			}
		case "evict-baseline":
		default:
			if run.Migrations < 1 || run.Migrations > 4 || run.ExcessLoad > excess/4 {
				t.Errorf("got %+v, want 1 to 4 migrations that end most of an excess of %.1f", run, excess)
			}
		}
	}
	if !strings.Contains(p.stdout.String()+p.stderr.String(), "of the 2h of history") {
		t.Error("nothing warns that the history is shorter than asked")
	}
	if writes := r.writes(p.began); len(writes) > 0 || !maps.Equal(r.startHosts, r.Placement()) {
		t.Errorf("the simulation wrote %v, and left the VMs on %v", writes, r.Placement())
	}
}
