package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/version"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// Parse decodes a description from YAML, and refuses unknown and repeated keys.
func Parse(data []byte) (Spec, error) {
	var spec Spec
	if err := yaml.UnmarshalStrict(data, &spec); err != nil {
		return Spec{}, fmt.Errorf("read cluster description: %w", err)
	}
	return spec, nil
}

// builder fills a store from a description, and sets the timers of the changes that it describes.
type builder struct {
	clock  *clock
	store  *store
	render *renderer
	virt   *virtController
}

func (b *builder) build(spec Spec) error {
	err := b.addKubeVirt(spec.KubeVirt)
	for _, h := range spec.Hosts {
		err = errors.Join(err, b.addHosts(h))
	}
	if err != nil {
		return err
	}
	for _, vms := range spec.VMs {
		err = errors.Join(err, b.addVMs(vms))
	}
	for _, pods := range spec.Pods {
		err = errors.Join(err, b.addPods(pods))
	}
	if err != nil {
		return err
	}
	b.addNamespaces()
	b.playSteps()
	b.playPauses(spec.Pauses)
	b.playChanges()
	return nil
}

func (kv KubeVirt) withDefaults() KubeVirt {
	kv.Version, kv.PerCluster, kv.PerNode = cmp.Or(kv.Version, "v1.6.0"), cmp.Or(kv.PerCluster, 5), cmp.Or(kv.PerNode, 2)
	return kv
}

func (b *builder) addKubeVirt(kv KubeVirt) error {
	if _, err := version.ParseGeneric(kv.Version); err != nil {
		return fmt.Errorf("KubeVirt version: %w", err)
	}
	if !kv.Absent {
		b.store.fixed.KubeVirts = []*virtv1.KubeVirt{kv.render()}
	}
	return nil
}

func (b *builder) addHosts(spec Host) error {
	if err := oneOf("fault", spec.Fault, Missing, Absurd, Stale); err != nil {
		return fmt.Errorf("host %s: %w", spec.Name, err)
	}
	spec.Cores, spec.MemoryGiB = cmp.Or(spec.Cores, 100), cmp.Or(spec.MemoryGiB, 256)
	spec.CPUVendor = cmp.Or(spec.CPUVendor, "Intel")
	if len(spec.CPUModels) == 0 {
		spec.CPUModels = []string{"Icelake-Server", "Skylake-Server"}
	}
	for i := range max(1, spec.Count) {
		h := &host{Host: spec}
		if spec.Count > 0 {
			h.Name = fmt.Sprintf("%s-%d", spec.Name, i+1)
		}
		if b.store.host(h.Name) != nil {
			return fmt.Errorf("host %s is described twice", h.Name)
		}
		h.node = b.render.node(h.Host)
		b.store.hosts = append(b.store.hosts, h)
	}
	return nil
}

func (b *builder) addVMs(spec VMs) error {
	spec.Cores, spec.MemoryGiB = cmp.Or(spec.Cores, 4), cmp.Or(spec.MemoryGiB, 4)
	spec.cpuRequest = spec.Cores / cmp.Or(b.virt.config.CPUAllocationRatio, cpuAllocationRatio)
	if spec.Pool != "" {
		spec.EvictionStrategy = cmp.Or(spec.EvictionStrategy, virtv1.EvictionStrategyExternal)
	}
	spec.EvictionStrategy = cmp.Or(spec.EvictionStrategy, virtv1.EvictionStrategyLiveMigrate)
	err := oneOf("pool", spec.Pool, SpreadPool, AntiAffinityPool)
	if b.virt.config.Absent {
		err = errors.New("KubeVirt is absent")
	}
	if spec.MigratingTo != "" && b.store.host(spec.MigratingTo) == nil {
		err = fmt.Errorf("migratingTo: no host is named %q", spec.MigratingTo)
	}
	if err == nil {
		err = b.addWorkloads(&spec.Workloads, spec.Pending, func(wl *workload, h *host) {
			if wl.vm = &spec; h == nil {
				b.addPending(wl)
			} else {
				b.virt.boot(wl, h)
			}
		})
	}
	if err != nil {
		return fmt.Errorf("VM %s: %w", spec.Name, err)
	}
	b.addService(&spec.Workloads, spec.own())
	return nil
}

func (b *builder) addPods(spec Pods) error {
	spec.Cores, spec.MemoryGiB, spec.Owner = cmp.Or(spec.Cores, 0.5), cmp.Or(spec.MemoryGiB, 1), cmp.Or(spec.Owner, Deployment)
	err := errors.Join(oneOf("owner", spec.Owner, Deployment, StatefulSet, DaemonSet, Job, NoOwner),
		oneOf("status.phase", spec.Status.Phase, corev1.PodPending, corev1.PodRunning, corev1.PodFailed, corev1.PodSucceeded))
	if err == nil {
		err = b.addWorkloads(&spec.Workloads, 0, func(wl *workload, _ *host) {
			wl.replica = &spec
			wl.pod = b.render.pod(wl)
		})
	}
	if err != nil {
		return fmt.Errorf("pod %s: %w", spec.Name, err)
	}
	b.addService(&spec.Workloads, map[string]string{"app": spec.Name})
	return nil
}

// addWorkloads runs each described workload with the pod that create gives it. So many more are Pending, and have no host.
func (b *builder) addWorkloads(spec *Workloads, pending int, create func(*workload, *host)) error {
	spec.Namespace, spec.UsedGiB = cmp.Or(spec.Namespace, "default"), cmp.Or(spec.UsedGiB, 0.75*spec.MemoryGiB)
	hosts, err := b.hostsOf(spec, pending)
	if err != nil {
		return err
	}
	busy, err := spec.demand()
	if err != nil {
		return err
	}
	for i, h := range hosts {
		wl := &workload{Workloads: spec, name: spec.Name, busy: busy}
		if len(hosts) > 1 || len(spec.Hosts) > 0 {
			wl.name = fmt.Sprintf("%s-%d", spec.Name, i+1)
		}
		if b.store.workload(spec.Namespace, wl.name) != nil {
			return fmt.Errorf("%s/%s is described twice", spec.Namespace, wl.name)
		}
		if create(wl, h); h != nil {
			b.place(wl, h)
		}
	}
	if b.store.namespace(spec.Namespace).Name == "" {
		b.store.namespaces = append(b.store.namespaces, Namespace{Name: spec.Namespace})
	}
	if spec.VolumeZone != "" {
		b.addVolume(spec)
	}
	return nil
}

// place starts a new workload on a host, as long ago and in the state that was described.
func (b *builder) place(wl *workload, h *host) {
	if age := wl.Age.Duration; age > 0 {
		wl.pod.CreationTimestamp = stamp(-age)
		if wl.vm != nil {
			wl.vmi.CreationTimestamp = stamp(-age)
		}
	}
	wl.pod.bind(h)
	wl.pod.run(wl.pod.CreationTimestamp)
	if wl.replica != nil {
		wl.pod.report(wl.replica.Status)
	}
	if wl.finished() {
		b.store.finished = append(b.store.finished, wl)
		return
	}
	wl.arrive(longAgo)
	b.store.workloads = append(b.store.workloads, wl)
}

// hostsOf returns a host for each workload, and nil for each that is Pending.
func (b *builder) hostsOf(spec *Workloads, pending int) ([]*host, error) {
	counts := spec.Hosts
	if (spec.Host == "") == (len(counts) == 0) && (pending == 0 || spec.Host != "") {
		return nil, errors.New("give either host or hosts")
	}
	if spec.Host != "" {
		counts = map[string]int{spec.Host: 1}
	}
	var hosts []*host
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		h := b.store.host(name)
		if h == nil {
			return nil, fmt.Errorf("no host is named %q", name)
		}
		for range counts[name] {
			hosts = append(hosts, h)
		}
	}
	return append(hosts, make([]*host, pending)...), nil
}

func (spec *Workloads) demand() (series, error) {
	var busy series
	last := longAgo
	busy.set(last, spec.Busy)
	for _, step := range spec.Steps {
		if step.At.Duration <= last {
			return nil, fmt.Errorf("the step at %s must come after %s", step.At.Duration, last)
		}
		last = step.At.Duration
		busy.set(last, step.Busy)
	}
	return busy, nil
}

func (b *builder) addNamespaces() {
	for _, n := range b.store.namespaces {
		ns := &corev1.Namespace{ObjectMeta: b.render.meta("", n.Name)}
		ns.Annotations = holding(n.Hold)
		ns.Labels = merged(n.Labels, map[string]string{corev1.LabelMetadataName: n.Name})
		if slices.ContainsFunc(b.store.workloads, func(wl *workload) bool { return wl.Namespace == n.Name && wl.vm != nil && wl.vm.Pool != "" }) {
			ns.Labels[hostedControlPlaneLabel] = "true"
		}
		b.store.fixed.Namespaces = append(b.store.fixed.Namespaces, ns)
	}
}

func (b *builder) addVolume(spec *Workloads) {
	shared := []corev1.PersistentVolumeAccessMode{corev1.ReadWriteMany}
	volume := &corev1.PersistentVolume{ObjectMeta: b.render.meta("", spec.Namespace+"-"+spec.Name)}
	volume.Spec.AccessModes = shared
	volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{
		NodeSelectorTerms: []corev1.NodeSelectorTerm{{MatchExpressions: []corev1.NodeSelectorRequirement{
			{Key: corev1.LabelTopologyZone, Operator: corev1.NodeSelectorOpIn, Values: []string{spec.VolumeZone}},
		}}},
	}}
	b.store.fixed.Volumes = append(b.store.fixed.Volumes, volume)
	b.store.fixed.Claims = append(b.store.fixed.Claims, &corev1.PersistentVolumeClaim{
		ObjectMeta: b.render.meta(spec.Namespace, spec.Name),
		Spec:       corev1.PersistentVolumeClaimSpec{AccessModes: shared, VolumeName: volume.Name},
		Status:     corev1.PersistentVolumeClaimStatus{Phase: corev1.ClaimBound},
	})
}

func (b *builder) addService(spec *Workloads, selector map[string]string) {
	if spec.Service {
		b.store.fixed.Services = append(b.store.fixed.Services, &corev1.Service{
			ObjectMeta: b.render.meta(spec.Namespace, spec.Name), Spec: corev1.ServiceSpec{Selector: selector},
		})
	}
}

// playSteps wakes the world whenever some workload's load changes.
func (b *builder) playSteps() {
	times := map[time.Duration]bool{}
	for _, wl := range b.store.workloads {
		for _, p := range wl.busy[1:] {
			times[p.at] = true
		}
		wl.gaps = gapsIn(wl.Steps)
	}
	for _, at := range slices.Sorted(maps.Keys(times)) {
		b.clock.after(at-b.clock.now, b.store.loadChanged)
	}
}

func (b *builder) playChanges() {
	for _, h := range b.store.hosts {
		for _, c := range h.Changes {
			b.clock.after(c.At.Duration-b.clock.now, func() {
				h.change(c)
				b.store.loadChanged()
			})
		}
	}
}

func (h *host) change(c Change) {
	h.node = h.node.DeepCopy()
	maps.DeleteFunc(h.node.Labels, func(key, _ string) bool { return slices.Contains(c.Remove, key) })
	maps.Copy(h.node.Labels, c.Labels)
	kept := slices.DeleteFunc(h.node.Spec.Taints, func(t corev1.Taint) bool { return slices.Contains(c.Remove, t.Key) })
	h.node.Spec.Taints = slices.Concat(kept, c.Taints)
}

// oneOf accepts the empty value too.
func oneOf[T ~string](field string, value T, allowed ...T) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s is %q, and must be one of %v", field, value, allowed)
}
