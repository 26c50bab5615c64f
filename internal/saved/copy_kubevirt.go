package saved

import (
	corev1 "k8s.io/api/core/v1"
	virtv1 "kubevirt.io/api/core/v1"
	migrationsv1 "kubevirt.io/api/migrations/v1alpha1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// kubeVirtCopier copies KubeVirt's objects.
type kubeVirtCopier struct{ copier }

func (c kubeVirtCopier) vmi(from *object.VMI) *object.VMI {
	spec, status, placement := &from.Spec, &from.Status, placementCopier(c)
	kept := &object.VMI{BackingUp: from.BackingUp}
	kept.ObjectMeta = c.meta(from.ObjectMeta)
	kept.Spec = object.VMISpec{
		Architecture: spec.Architecture, Domain: spec.Domain, LivenessProbe: spec.LivenessProbe, ReadinessProbe: spec.ReadinessProbe,
		NodeSelector: c.labels(spec.NodeSelector), Affinity: optional(spec.Affinity, placement.affinity),
		Tolerations: each(spec.Tolerations, c.toleration), TopologySpreadConstraints: each(spec.TopologySpreadConstraints, placement.spread),
		EvictionStrategy: spec.EvictionStrategy, Volumes: c.disks(spec.Volumes),
	}
	kept.Spec.Domain.Devices.Interfaces = each(spec.Domain.Devices.Interfaces, func(nic object.VMIInterface) object.VMIInterface {
		nic.Binding = optional(nic.Binding, func(b virtv1.PluginBinding) virtv1.PluginBinding { return virtv1.PluginBinding{Name: c.name(b.Name)} })
		return nic
	})
	kept.Status = object.VMIStatus{
		Machine: status.Machine,
		Phase:   status.Phase, NodeName: c.name(status.NodeName), EvacuationNodeName: c.name(status.EvacuationNodeName), Memory: status.Memory,
		Conditions: each(status.Conditions, c.vmiCondition), MigrationState: optional(status.MigrationState, c.migrationState),
		MigratedVolumes: each(status.MigratedVolumes, func(v virtv1.StorageMigratedVolumeInfo) virtv1.StorageMigratedVolumeInfo {
			return virtv1.StorageMigratedVolumeInfo{VolumeName: c.name(v.VolumeName)}
		}),
	}
	return kept
}

// disks keeps the volumes that a claim stands behind, or that cost memory.
func (c kubeVirtCopier) disks(volumes []object.VMIVolume) (kept []object.VMIVolume) {
	for _, v := range volumes {
		disk := object.VMIVolume{Name: c.name(v.Name), DownwardMetrics: v.DownwardMetrics}
		switch {
		case v.PersistentVolumeClaim != nil:
			disk.PersistentVolumeClaim = &virtv1.PersistentVolumeClaimVolumeSource{}
			disk.PersistentVolumeClaim.ClaimName = c.name(v.PersistentVolumeClaim.ClaimName)
		case v.DataVolume != nil:
			disk.DataVolume = &virtv1.DataVolumeSource{Name: c.name(v.DataVolume.Name)}
		case v.DownwardMetrics == nil:
			continue
		}
		kept = append(kept, disk)
	}
	return kept
}

func (c kubeVirtCopier) vmiCondition(is object.VMICondition) object.VMICondition {
	kept := object.VMICondition{Type: is.Type, Status: is.Status}
	switch {
	case is.Status != corev1.ConditionFalse:
	case is.Type == virtv1.VirtualMachineInstanceIsMigratable:
		kept.Reason, kept.Message = is.Reason, c.text(is.Message)
	case is.Type == virtv1.VirtualMachineInstanceSynchronized: // its message may quote the VM's spec
		kept.Reason = c.text(is.Reason)
	}
	return kept
}

func (c kubeVirtCopier) migrationState(s virtv1.VirtualMachineInstanceMigrationState) virtv1.VirtualMachineInstanceMigrationState {
	return virtv1.VirtualMachineInstanceMigrationState{
		StartTimestamp: s.StartTimestamp, EndTimestamp: s.EndTimestamp, Completed: s.Completed, Failed: s.Failed,
		SourceNode: c.name(s.SourceNode), TargetNode: c.name(s.TargetNode), MigrationUID: c.uid(s.MigrationUID), FailureReason: c.text(s.FailureReason),
	}
}

func (c kubeVirtCopier) migration(m *virtv1.VirtualMachineInstanceMigration) *virtv1.VirtualMachineInstanceMigration {
	return &virtv1.VirtualMachineInstanceMigration{
		ObjectMeta: c.meta(m.ObjectMeta),
		Spec:       virtv1.VirtualMachineInstanceMigrationSpec{VMIName: c.name(m.Spec.VMIName), AddedNodeSelector: c.labels(m.Spec.AddedNodeSelector)},
		Status: virtv1.VirtualMachineInstanceMigrationStatus{
			Phase: m.Status.Phase, PhaseTransitionTimestamps: m.Status.PhaseTransitionTimestamps,
			MigrationState: optional(m.Status.MigrationState, c.migrationState),
			Conditions: each(m.Status.Conditions, func(is virtv1.VirtualMachineInstanceMigrationCondition) virtv1.VirtualMachineInstanceMigrationCondition {
				return virtv1.VirtualMachineInstanceMigrationCondition{Type: is.Type, Status: is.Status}
			}),
		},
	}
}

func (c kubeVirtCopier) migrationPolicy(p *migrationsv1.MigrationPolicy) *migrationsv1.MigrationPolicy {
	return &migrationsv1.MigrationPolicy{ObjectMeta: c.identity(p.ObjectMeta), Spec: migrationsv1.MigrationPolicySpec{
		BandwidthPerMigration: p.Spec.BandwidthPerMigration, CompletionTimeoutPerGiB: p.Spec.CompletionTimeoutPerGiB,
		AllowPostCopy: p.Spec.AllowPostCopy, AllowWorkloadDisruption: p.Spec.AllowWorkloadDisruption, AllowAutoConverge: p.Spec.AllowAutoConverge,
		Selectors: optional(p.Spec.Selectors, func(s migrationsv1.Selectors) migrationsv1.Selectors {
			return migrationsv1.Selectors{
				NamespaceSelector: c.labels(s.NamespaceSelector), VirtualMachineInstanceSelector: c.labels(s.VirtualMachineInstanceSelector),
			}
		}),
	}}
}

func (c kubeVirtCopier) kubeVirt(kv *virtv1.KubeVirt) *virtv1.KubeVirt {
	config := &kv.Spec.Configuration
	kept := &virtv1.KubeVirt{ObjectMeta: c.identity(kv.ObjectMeta)}
	kept.Status.Phase, kept.Status.ObservedKubeVirtVersion = kv.Status.Phase, kv.Status.ObservedKubeVirtVersion
	kept.Spec.WorkloadUpdateStrategy.WorkloadUpdateMethods = kv.Spec.WorkloadUpdateStrategy.WorkloadUpdateMethods
	kept.Spec.Configuration = virtv1.KubeVirtConfiguration{
		EvictionStrategy: config.EvictionStrategy, AdditionalGuestMemoryOverheadRatio: config.AdditionalGuestMemoryOverheadRatio,
		AutoCPULimitNamespaceLabelSelector: optional(config.AutoCPULimitNamespaceLabelSelector, c.selector),
		NetworkConfiguration:               optional(config.NetworkConfiguration, c.bindings),
		DeveloperConfiguration: optional(config.DeveloperConfiguration, func(d virtv1.DeveloperConfiguration) virtv1.DeveloperConfiguration {
			return virtv1.DeveloperConfiguration{NodeSelectors: c.labels(d.NodeSelectors), CPUAllocationRatio: d.CPUAllocationRatio, MemoryOvercommit: d.MemoryOvercommit}
		}),
		MigrationConfiguration: optional(config.MigrationConfiguration, func(m virtv1.MigrationConfiguration) virtv1.MigrationConfiguration {
			return virtv1.MigrationConfiguration{
				ParallelMigrationsPerCluster: m.ParallelMigrationsPerCluster, ParallelOutboundMigrationsPerNode: m.ParallelOutboundMigrationsPerNode,
				BandwidthPerMigration: m.BandwidthPerMigration, CompletionTimeoutPerGiB: m.CompletionTimeoutPerGiB,
				AllowPostCopy: m.AllowPostCopy, AllowWorkloadDisruption: m.AllowWorkloadDisruption, AllowAutoConverge: m.AllowAutoConverge,
				NodeDrainTaintKey: optional(m.NodeDrainTaintKey, c.key),
			}
		}),
	}
	return kept
}

// bindings keeps what each network binding adds to a launcher.
func (c kubeVirtCopier) bindings(network virtv1.NetworkConfiguration) virtv1.NetworkConfiguration {
	kept := map[string]virtv1.InterfaceBindingPlugin{}
	for name, plugin := range network.Binding {
		kept[c.name(name)] = virtv1.InterfaceBindingPlugin{ComputeResourceOverhead: plugin.ComputeResourceOverhead}
	}
	return virtv1.NetworkConfiguration{Binding: kept}
}
