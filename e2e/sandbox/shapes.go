package sandbox

import (
	"cmp"
	"context"
	"errors"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

type vmiSpec = virtv1.VirtualMachineInstanceSpec

// Shapes returns the catalogue. Where a shape loosens a rule after the boot, its destination
// breaks the old rule, so that only a prediction from today's state lets the VM move.
func Shapes() []Shape {
	return slices.Concat(cpuShapes(), sizeShapes(), placementShapes(), configurationShapes(), storageShapes())
}

func cpuShapes() []Shape {
	// The label's name depends on the version, and virt-handler sets both where it has two.
	cpuManager := func(from, to *Host) {
		from.Labels = labels.Set{"cpumanager": "true", "kubevirt.io/cpumanager": "true"}
		to.Labels = from.Labels
	}
	return []Shape{{
		Name: "host-model",
		hosts: func(from, to *Host) {
			from.CPU = CPU{Features: []string{"ssbd"}}
			to.CPU = CPU{Model: "Icelake-Server", OlderModels: []string{"Skylake-Server"}, Features: []string{"ssbd", "gfni"}}
		},
	}, {
		Name: "named-model",
		hosts: func(from, to *Host) {
			from.CPU = CPU{OlderModels: []string{"Haswell"}, Features: []string{"pcid", "ssbd"}}
			to.CPU = CPU{Model: "Haswell", Features: []string{"pcid"}}
		},
		spec: func(spec *vmiSpec) {
			spec.Domain.CPU.Model = "Haswell"
			spec.Domain.CPU.Features = []virtv1.CPUFeature{{Name: "pcid", Policy: "require"}, {Name: "mpx", Policy: "forbid"}, {Name: "ssbd", Policy: "optional"}}
		},
	}, {
		Name: "host-passthrough",
		spec: func(spec *vmiSpec) { spec.Domain.CPU.Model = virtv1.CPUModeHostPassthrough },
	}, {
		// Every shape's alias is resolved. Here the destination offers only what it resolved to.
		Name: "machine-alias",
		hosts: func(_, to *Host) {
			to.Mutate = func(node *corev1.Node) { delete(node.Labels, kubevirt.MachineTypeLabel+kubevirt.MachineAlias) }
		},
	}, {
		Name: "dedicated-cpus", hosts: cpuManager,
		spec: func(spec *vmiSpec) { spec.Domain.CPU.DedicatedCPUPlacement = true },
	}, {
		Name: "isolated-emulator-thread", hosts: cpuManager,
		spec: func(spec *vmiSpec) {
			spec.Domain.CPU.DedicatedCPUPlacement, spec.Domain.CPU.IsolateEmulatorThread = true, true
		},
	}}
}

func sizeShapes() []Shape {
	// Without LiveMigrate among the workloadUpdateMethods, a hotplug waits for someone's migration.
	hotplug := func(condition virtv1.VirtualMachineInstanceConditionType, change func(*vmiSpec)) shapeStep {
		return func(ctx context.Context, s *Sandbox, vm ShapedVM) error {
			return s.KubeVirt.Update(ctx, vm.Key, change, func(vmi *virtv1.VirtualMachineInstance) bool { return kubevirt.HasCondition(vmi, condition) })
		}
	}
	limitingQuota := func(ctx context.Context, s *Sandbox, vm ShapedVM) error {
		return s.AddQuota(ctx, vm.Key.Namespace, corev1.ResourceList{
			corev1.ResourceLimitsCPU: resource.MustParse("16"), corev1.ResourceLimitsMemory: resource.MustParse("64Gi"),
		})
	}
	return []Shape{{
		Name:   "hotplugged-sockets",
		change: hotplug(virtv1.VirtualMachineInstanceVCPUChange, func(spec *vmiSpec) { spec.Domain.CPU.Sockets = 3 }),
	}, {
		Name:   "hotplugged-memory",
		change: hotplug(virtv1.VirtualMachineInstanceMemoryChange, func(spec *vmiSpec) { spec.Domain.Memory.Guest = new(resource.MustParse("12Gi")) }),
	}, {
		Name: "hugepages",
		hosts: func(from, to *Host) {
			from.Mutate = func(node *corev1.Node) {
				node.Status.Capacity["hugepages-1Gi"], node.Status.Allocatable["hugepages-1Gi"] = resource.MustParse("16Gi"), resource.MustParse("16Gi")
			}
			to.Mutate = from.Mutate
		},
		spec: func(spec *vmiSpec) { spec.Domain.Memory.Hugepages = &virtv1.Hugepages{PageSize: "1Gi"} },
	}, {
		Name: "requests-and-limits",
		spec: func(spec *vmiSpec) {
			spec.Domain.Resources = virtv1.ResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1500m"), corev1.ResourceMemory: resource.MustParse("6Gi")},
				Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("2"), corev1.ResourceMemory: resource.MustParse("10Gi")},
			}
		},
	}, {
		Name: "under-quota", prepare: limitingQuota,
	}, {
		Name: "quota-added", change: limitingQuota,
	}}
}

func placementShapes() []Shape {
	taint := func(key string) corev1.Taint { return corev1.Taint{Key: key, Effect: corev1.TaintEffectNoSchedule} }
	tolerate := func(keys ...string) func(*vmiSpec) {
		return func(spec *vmiSpec) {
			spec.Tolerations = nil
			for _, key := range keys {
				spec.Tolerations = append(spec.Tolerations, corev1.Toleration{Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoSchedule})
			}
		}
	}
	selects := func(selector labels.Set) func(*vmiSpec) { return func(spec *vmiSpec) { spec.NodeSelector = selector } }
	inZone := func(zone string) func(*vmiSpec) {
		return func(spec *vmiSpec) {
			spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: nodesWith(corev1.LabelTopologyZone, zone)}}
		}
	}
	zones := func(from, to *Host) { from.Zone, to.Zone = "a", "b" }
	ssd, ssdOnTheLeft := labels.Set{"disk": "ssd"}, labels.Set{"disk": "ssd", "rack": "left"}
	return []Shape{{
		Name:  "selector-key-added",
		hosts: func(from, to *Host) { from.Labels, to.Labels = ssdOnTheLeft, ssdOnTheLeft },
		spec:  selects(ssd), change: liveUpdate(selects(ssdOnTheLeft)),
	}, {
		Name:  "selector-key-removed",
		hosts: func(from, to *Host) { from.Labels, to.Labels = ssdOnTheLeft, ssd },
		spec:  selects(ssdOnTheLeft), change: liveUpdate(selects(ssd)),
	}, {
		Name: "affinity-changed", hosts: zones, spec: inZone("a"), change: liveUpdate(inZone("b")),
	}, {
		Name: "affinity-removed", hosts: zones, spec: inZone("a"), change: liveUpdate(func(spec *vmiSpec) { spec.Affinity = nil }),
	}, {
		Name:  "toleration-added",
		hosts: func(_, to *Host) { to.Taints = []corev1.Taint{taint("new")} },
		spec:  tolerate("old"), change: liveUpdate(tolerate("old", "new")),
	}, {
		Name: "toleration-removed", spec: tolerate("old", "kept"), change: liveUpdate(tolerate("kept")),
	}, {
		// It has been to the newer host and back, and its pod still names its host.
		Name: "migrated-before",
		hosts: func(_, to *Host) {
			to.CPU = CPU{Model: "Icelake-Server", OlderModels: []string{"Skylake-Server"}, Features: []string{"gfni"}}
		},
		change: func(ctx context.Context, s *Sandbox, vm ShapedVM) error {
			if err := s.migrateAndForget(ctx, vm.Key, vm.To); err != nil {
				return err
			}
			return s.migrateAndForget(ctx, vm.Key, vm.From)
		},
	}}
}

// liveUpdate edits a VM's placement, and waits for its VMI to have the same.
func liveUpdate(change func(*vmiSpec)) shapeStep {
	return func(ctx context.Context, s *Sandbox, vm ShapedVM) error {
		return s.KubeVirt.Update(ctx, vm.Key, change, func(vmi *virtv1.VirtualMachineInstance) bool {
			want := vmi.Spec.DeepCopy()
			change(want)
			return equality.Semantic.DeepEqual(want, &vmi.Spec)
		})
	}
}

func nodesWith(label, value string) *corev1.NodeSelector {
	return &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
		MatchExpressions: []corev1.NodeSelectorRequirement{{Key: label, Operator: corev1.NodeSelectorOpIn, Values: []string{value}}},
	}}}
}

// configure hands over a configuration whose developerConfiguration is not nil.
func configure(change func(*virtv1.KubeVirtConfiguration)) shapeStep {
	return func(ctx context.Context, s *Sandbox, _ ShapedVM) error {
		return s.KubeVirt.Configure(ctx, func(spec *virtv1.KubeVirtSpec) {
			c := &spec.Configuration
			c.DeveloperConfiguration = cmp.Or(c.DeveloperConfiguration, &virtv1.DeveloperConfiguration{})
			change(c)
		})
	}
}

func configurationShapes() []Shape {
	selects := func(selector labels.Set) shapeStep {
		return configure(func(c *virtv1.KubeVirtConfiguration) { c.DeveloperConfiguration.NodeSelectors = selector })
	}
	blue, green := labels.Set{"pool": "blue", "disk": "hdd"}, labels.Set{"fleet": "green", "disk": "hdd"}
	return []Shape{{
		Name: "allocation-ratio-changed", Configures: true,
		change: configure(func(c *virtv1.KubeVirtConfiguration) { c.DeveloperConfiguration.CPUAllocationRatio = 3 }),
	}, {
		Name: "overhead-ratio-changed", Configures: true,
		change: configure(func(c *virtv1.KubeVirtConfiguration) { c.AdditionalGuestMemoryOverheadRatio = new("2.5") }),
	}, {
		// The VM's own selector has a key of the cluster's, and wins.
		Name: "cluster-selector-changed", Configures: true,
		hosts: func(from, to *Host) {
			from.Labels, to.Labels = labels.Set{"pool": "blue", "disk": "ssd"}, labels.Set{"fleet": "green", "disk": "ssd"}
		},
		prepare: selects(blue), spec: func(spec *vmiSpec) { spec.NodeSelector = labels.Set{"disk": "ssd"} }, change: selects(green),
	}}
}

func storageShapes() []Shape {
	addDisk := func(spec *vmiSpec, name string, bus virtv1.DiskBus, source virtv1.VolumeSource) {
		spec.Domain.Devices.Disks = append(spec.Domain.Devices.Disks, virtv1.Disk{Name: name, DiskDevice: virtv1.DiskDevice{Disk: &virtv1.DiskTarget{Bus: bus}}})
		spec.Volumes = append(spec.Volumes, virtv1.Volume{Name: name, VolumeSource: source})
	}
	plug := func(ctx context.Context, s *Sandbox, vm ShapedVM) error {
		if err := s.creator.addClaim(ctx, claim{namespace: vm.Key.Namespace, name: "extra", mode: corev1.ReadWriteMany}); err != nil {
			return err
		}
		source := &virtv1.PersistentVolumeClaimVolumeSource{Hotpluggable: true}
		source.ClaimName = "extra"
		return s.KubeVirt.Update(ctx, vm.Key,
			func(spec *vmiSpec) {
				addDisk(spec, "extra", virtv1.DiskBusSCSI, virtv1.VolumeSource{PersistentVolumeClaim: source})
			},
			func(vmi *virtv1.VirtualMachineInstance) bool {
				return slices.ContainsFunc(vmi.Status.VolumeStatus, func(v virtv1.VolumeStatus) bool { return v.Phase == virtv1.VolumeReady })
			})
	}
	// The state is on a volume that only the first host can reach. The second has a free one.
	localState := func(ctx context.Context, s *Sandbox, vm ShapedVM) error {
		state := claim{
			namespace: vm.Key.Namespace, name: kubevirt.StateClaimLabel + "-" + vm.Key.Name + "-first", mode: corev1.ReadWriteOnce,
			labels: labels.Set{kubevirt.StateClaimLabel: vm.Key.Name}, host: vm.From,
		}
		free := claim{namespace: vm.Key.Namespace, name: "free", mode: corev1.ReadWriteOnce, host: vm.To}
		return errors.Join(s.creator.addLocalClass(ctx), s.creator.addClaim(ctx, state), s.creator.addVolume(ctx, free))
	}
	return []Shape{{
		Name: "container-disk",
		spec: func(spec *vmiSpec) {
			addDisk(spec, "root", virtv1.DiskBusVirtio, virtv1.VolumeSource{ContainerDisk: &virtv1.ContainerDiskSource{Image: "images.example/guest:1"}})
			addDisk(spec, "init", virtv1.DiskBusVirtio, virtv1.VolumeSource{CloudInitNoCloud: &virtv1.CloudInitNoCloudSource{UserData: "#cloud-config"}})
		},
	}, {
		Name: "hotplugged-disk", Configures: true,
		prepare: configure(func(c *virtv1.KubeVirtConfiguration) {
			c.DeveloperConfiguration.FeatureGates = append(c.DeveloperConfiguration.FeatureGates, "DeclarativeHotplugVolumes")
		}),
		change: plug,
	}, {
		Name: "persistent-tpm", prepare: localState,
		spec: func(spec *vmiSpec) { spec.Domain.Devices.TPM = &virtv1.TPMDevice{Persistent: new(true)} },
	}, {
		Name: "persistent-efi", prepare: localState,
		spec: func(spec *vmiSpec) {
			spec.Domain.Firmware = &virtv1.Firmware{Bootloader: &virtv1.Bootloader{EFI: &virtv1.EFI{Persistent: new(true), SecureBoot: new(false)}}}
		},
	}}
}
