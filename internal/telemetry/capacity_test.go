package telemetry

import (
	"fmt"
	"strings"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/capacity"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
)

func TestCapacityMetricsKeepTheNeediest(t *testing.T) {
	r := &capacity.Report{Pools: []capacity.Pool{{Cluster: "red", Name: "w", More: &capacity.Room{ByRequests: 4, UnderCeilings: 2}}, {Name: "unsized"}}}
	for i := range mostSubjects {
		r.Clusters = append(r.Clusters, capacity.HostedCluster{Name: fmt.Sprint(i), WorstHost: &capacity.Exposure{}})
	}
	r.Clusters = append(r.Clusters, capacity.HostedCluster{
		Name: "red", WorstHost: &capacity.Exposure{Down: true, Etcd: capacity.Share{Lost: 1, Of: 2}},
		Autoscaler: &capacity.Autoscaler{Allowed: 5, Together: capacity.Room{ByRequests: 2}},
	})
	telemetry := New("")
	telemetry.Planned(&plan.Plan{})
	telemetry.Assessed(r)
	body := get(telemetry, "/metrics").Body.String()
	for _, line := range []string{
		`host_loss_fatal{hosted_cluster="red"} 1`, `host_loss_share{hosted_cluster="red",part="etcd"} 0.5`,
		`pool_headroom_vms{bound="ceilings",hosted_cluster="red",pool="w"} 2`, `autoscaler_shortfall_vms{growing="together",hosted_cluster="red"} 3`,
	} {
		if !strings.Contains(body, prefix+line) {
			t.Errorf("no line %s", line)
		}
	}
	if got := strings.Count(body, "host_loss_fatal{"); got != mostSubjects {
		t.Errorf("%d clusters have series, want %d", got, mostSubjects)
	}
}
