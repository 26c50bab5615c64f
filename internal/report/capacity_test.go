package report

import (
	"strings"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/capacity"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

func TestCapacity(t *testing.T) {
	exposure := capacity.Exposure{Cluster: "clusters-blue", Place: "host-1", Workers: capacity.Share{Lost: 3, Of: 3}, Etcd: capacity.Share{Lost: 1, Of: 3}, Down: true}
	room := capacity.Room{ByRequests: 4, UnderCeilings: 2}
	document := OfCapacity(&capacity.Report{
		Created: time.Date(2026, time.January, 5, 9, 0, 0, 0, time.UTC),
		Hosts: []capacity.Loss{{
			Name: "host-1", VMs: 3, Clusters: []capacity.Exposure{exposure},
			Stranded: []capacity.StrandedVM{{Namespace: "clusters-blue", Name: "workers-1", Reason: move.InsufficientResources, Detail: "host-2 is full"}},
		}},
		Zones:    []capacity.Loss{},
		Clusters: []capacity.HostedCluster{{Name: "clusters-blue", WorstHost: &exposure, Autoscaler: &capacity.Autoscaler{Allowed: 5, Alone: room, Together: room}}},
		Pools:    []capacity.Pool{{Namespace: "clusters-blue", Name: "workers", Cluster: "clusters-blue", VMs: 3, Min: new(1), Max: new(8), More: &room}},
		Growth:   []capacity.Growth{{Group: "large", Hosts: 2, Add: 1, Like: "host-1", PendingVMs: 2}},
		Unmet:    []capacity.Unmet{{Need: capacity.PendingVM, Namespace: "lab", Name: "gpu", Detail: "host-1 lacks the label gpu=true"}},
		Spare:    []string{"host-3"},
		Warnings: []string{},
	})
	for name, format := range map[string]Format{"capacity.txt": Table, "capacity.json": JSON} {
		var out strings.Builder
		if err := format.Write(&out, document, false); err != nil {
			t.Fatal(err)
		}
		golden(t, name, out.String())
	}
}
