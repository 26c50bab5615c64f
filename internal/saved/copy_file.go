package saved

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/reading"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
)

// fileCopier assembles a File from all that a plan is made from.
type fileCopier struct{ copier }

func (c fileCopier) input(in usage.Input) *File {
	o := in.Objects
	nodes, pods, resources := nodeCopier(c), podCopier(c), resourceCopier(c)
	kubeVirt, hyperShift := kubeVirtCopier(c), hyperShiftCopier(c)
	return &File{
		TypeMeta: metav1.TypeMeta{APIVersion: apiVersion, Kind: Kind},
		Taken:    in.Now.UTC(), Namespace: c.name(in.Namespace), TaintsTaken: in.TaintsTaken,
		Warnings: each(in.Warnings, c.text), History: each(in.History, c.record),
		LoadFault: c.text(in.Readings.Fault),
		Readings:  readings{optional(in.Readings.Short, c.load), optional(in.Readings.Long, c.load), optional(in.Readings.Past, c.past)},
		Objects: objects{
			Nodes: nodes.nodes(o.Nodes, o.Pods), Namespaces: each(o.Namespaces, resources.namespace), Pods: each(o.Pods, pods.pod),
			Claims: each(o.Claims, resources.claim), Volumes: each(o.Volumes, resources.volume), Quotas: each(o.Quotas, resources.quota),
			Services: each(o.Services, resources.service), Budgets: each(o.Budgets, resources.budget), PriorityClasses: each(o.PriorityClasses, resources.priorityClass),
			VMIs: each(o.VMIs, kubeVirt.vmi), Migrations: each(o.Migrations, kubeVirt.migration),
			MigrationPolicies: each(o.MigrationPolicies, kubeVirt.migrationPolicy), KubeVirts: each(o.KubeVirts, kubeVirt.kubeVirt),
			NodePools: each(o.NodePools, hyperShift.nodePool), HostedClusters: each(o.HostedClusters, hyperShift.hostedCluster), Machines: each(o.Machines, hyperShift.machine),
			CSINodes: each(o.CSINodes, nodes.csiNode), Schedulers: each(o.Schedulers, resources.scheduler),
		},
	}
}

func (c fileCopier) record(r move.Record) move.Record {
	kept := move.Record{
		Action: r.Action, Namespace: c.name(r.Namespace), Name: c.name(r.Name), UID: c.uid(r.UID), Goal: r.Goal,
		From: c.name(r.From), To: c.name(r.To), Landed: c.name(r.Landed), Migration: c.name(r.Migration),
		Started: r.Started, Ended: r.Ended, Result: r.Result, Detail: c.text(r.Detail), Prediction: r.Prediction, Receipt: r.Receipt,
		Reason: c.text(r.Reason), OwnReason: c.text(r.OwnReason), Step: c.step(r.Step), MayReturn: r.MayReturn,
		Room: move.Room{Namespace: c.name(r.Room.Namespace), Name: c.name(r.Room.Name), Node: c.name(r.Room.Node), Moves: r.Room.Moves},
	}
	if m := r.Then; m != nil {
		kept.Then = &move.Move{
			Action: m.Action, Namespace: c.name(m.Namespace), Name: c.name(m.Name), UID: c.uid(m.UID), From: c.name(m.From), To: c.name(m.To),
			Goal: m.Goal, Wave: m.Wave, Reason: c.text(m.Reason), Step: c.step(m.Step), Role: m.Role, MemoryBytes: m.MemoryBytes,
		}
	}
	if kind, name, owned := r.OwnerParts(); owned {
		kept.Owner = kind + "/" + c.name(name)
	}
	return kept
}

// step hides an id as it does a UID, since the names that it follows from could be guessed.
func (c fileCopier) step(id move.StepID) move.StepID { return move.StepID(c.uid(types.UID(id))) }

func (c fileCopier) load(l metrics.Load) metrics.Load {
	kept := metrics.Load{
		Window: l.Window, Nodes: map[string]metrics.NodeLoad{}, Unknown: map[string]string{},
		WorkloadsOn: each(l.WorkloadsOn, c.name), Warnings: each(l.Warnings, c.text),
		Workloads: each(l.Workloads, func(w metrics.WorkloadLoad) metrics.WorkloadLoad {
			w.Namespace, w.Name, w.Node = c.name(w.Namespace), c.name(w.Name), c.name(w.Node)
			return w
		}),
	}
	for node, load := range l.Nodes {
		kept.Nodes[c.name(node)] = load
	}
	for node, why := range l.Unknown {
		kept.Unknown[c.name(node)] = c.text(why)
	}
	return kept
}

func (c fileCopier) past(p reading.Past) reading.Past {
	return reading.Past{End: p.End.UTC(), VMs: each(p.VMs, func(vm reading.VMPast) reading.VMPast {
		return reading.VMPast{Namespace: c.name(vm.Namespace), Name: c.name(vm.Name), Cores: vm.Cores}
	})}
}
