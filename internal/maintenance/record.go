package maintenance

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

const recordVersion = 1

// record is what a node's turn has to remember. It is kept on the node, so that any process can go on from it.
type record struct {
	Version int `json:"version"`
	// WasCordoned is set if the cordon is someone else's, and so stays.
	WasCordoned bool `json:"wasCordoned,omitempty"`
	// RunsVMs is set if KubeVirt had marked the node as schedulable.
	RunsVMs bool `json:"runsVMs,omitempty"`
	// BootID is the node's when it became empty.
	BootID  string   `json:"bootID,omitempty"`
	Budgets []budget `json:"budgets,omitempty"`
	// Services are the namespaces whose operator keeps a pod on the node, and makes it anew after the uncordon.
	Services []string `json:"services,omitempty"`
}

// recordOf returns an empty record for a node that is not in its turn. What it cannot make out is an
// error, since a guess could pass over a host's work, or take off a cordon that is someone else's.
func recordOf(node *corev1.Node) (r record, err error) {
	annotation := wellknown.MaintenanceRecordAnnotation
	text, found := node.Annotations[annotation]
	switch phase := wellknown.PhaseOf(node); {
	case !phase.InTurn():
		return r, nil
	case !slices.Contains([]wellknown.Phase{wellknown.Draining, wellknown.Maintaining, wellknown.Returning, wellknown.Recovering}, phase):
		annotation, err = wellknown.MaintenanceAnnotation, fmt.Errorf("this release knows no phase %q", phase)
	case !found:
		err = errors.New("it is missing")
	default:
		if err = json.Unmarshal([]byte(text), &r); err == nil && r.Version != recordVersion {
			err = fmt.Errorf("it has the version %d, and this release reads only %d", r.Version, recordVersion)
		}
	}
	if err != nil {
		return r, fmt.Errorf("read the annotation %s of %s: %w; 'virt-rebalancer maintain --abort' calls the maintenance off", annotation, node.Name, err)
	}
	return r, nil
}

// edit returns the change that takes a node to a phase. Only a node in its turn keeps a record.
func (r record) edit(phase wellknown.Phase) cycle.NodeEdit {
	annotations := map[string]*string{wellknown.MaintenanceAnnotation: nil, wellknown.MaintenanceRecordAnnotation: nil}
	if phase != "" {
		annotations[wellknown.MaintenanceAnnotation] = new(string(phase))
	}
	if phase.InTurn() {
		r.Version = recordVersion
		text, _ := json.Marshal(r) // it holds only strings and numbers
		annotations[wellknown.MaintenanceRecordAnnotation] = new(string(text))
	}
	return cycle.NodeEdit{Annotations: annotations}
}

// Host is a node of a campaign, and how far it has come.
type Host struct {
	Name  string          `json:"name"`
	Phase wellknown.Phase `json:"phase"`
}

// Hosts returns those of the nodes that are in a campaign.
func Hosts(nodes []*corev1.Node) (hosts []Host) {
	for _, n := range nodes {
		if phase := wellknown.PhaseOf(n); phase != "" {
			hosts = append(hosts, Host{n.Name, phase})
		}
	}
	return hosts
}
