package sim

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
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

// New starts the described cluster. Workloads run where the description puts
// them, whether or not their rules allow it.
func New(spec Spec) (*World, error) {
	w := &World{kubeVirt: spec.KubeVirt, metrics: spec.Metrics, namespaces: slices.Clone(spec.Namespaces), now: longAgo}
	if spec.Seed != 0 {
		w.lots = rand.New(rand.NewPCG(spec.Seed, 0))
	}
	err := w.installKubeVirt()
	for _, h := range spec.Hosts {
		err = errors.Join(err, w.addHosts(h))
	}
	if err != nil {
		return nil, err
	}
	for _, vms := range spec.VMs {
		err = errors.Join(err, w.addVMs(vms))
	}
	for _, pods := range spec.Pods {
		err = errors.Join(err, w.addPods(pods))
	}
	if err != nil {
		return nil, err
	}
	w.renderNamespaces()
	w.meter()
	w.playSteps()
	w.playChanges()
	w.runUntil(0)
	for _, wl := range w.workloads {
		w.startOthersWork(wl)
	}
	w.reconcile()
	return w, nil
}

func (w *World) installKubeVirt() error {
	kv := &w.kubeVirt
	kv.Version, kv.PerCluster, kv.PerNode = cmp.Or(kv.Version, "v1.6.0"), cmp.Or(kv.PerCluster, 5), cmp.Or(kv.PerNode, 2)
	if _, err := version.ParseGeneric(kv.Version); err != nil {
		return fmt.Errorf("KubeVirt version: %w", err)
	}
	if !kv.Absent {
		w.fixed.KubeVirts = []*virtv1.KubeVirt{kv.render()}
	}
	return nil
}

func (w *World) addHosts(spec Host) error {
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
		if w.host(h.Name) != nil {
			return fmt.Errorf("host %s is described twice", h.Name)
		}
		h.node = w.renderNode(h.Host)
		w.hosts = append(w.hosts, h)
	}
	return nil
}

func (w *World) addVMs(spec VMs) error {
	spec.Cores, spec.MemoryGiB = cmp.Or(spec.Cores, 4), cmp.Or(spec.MemoryGiB, 4)
	spec.cpuRequest = spec.Cores / cmp.Or(w.kubeVirt.CPUAllocationRatio, cpuAllocationRatio)
	if spec.Pool != "" {
		spec.EvictionStrategy = cmp.Or(spec.EvictionStrategy, virtv1.EvictionStrategyExternal)
	}
	spec.EvictionStrategy = cmp.Or(spec.EvictionStrategy, virtv1.EvictionStrategyLiveMigrate)
	err := oneOf("pool", spec.Pool, SpreadPool, AntiAffinityPool)
	if w.kubeVirt.Absent {
		err = errors.New("KubeVirt is absent")
	}
	if spec.MigratingTo != "" && w.host(spec.MigratingTo) == nil {
		err = fmt.Errorf("migratingTo: no host is named %q", spec.MigratingTo)
	}
	if err == nil {
		err = w.addWorkloads(&spec.Workloads, func(wl *workload, h *host) {
			wl.vm = &spec
			w.boot(wl, h)
		})
	}
	if err != nil {
		return fmt.Errorf("VM %s: %w", spec.Name, err)
	}
	w.renderService(&spec.Workloads, spec.own())
	return nil
}

func (w *World) addPods(spec Pods) error {
	spec.Cores, spec.MemoryGiB, spec.Owner = cmp.Or(spec.Cores, 0.5), cmp.Or(spec.MemoryGiB, 1), cmp.Or(spec.Owner, Deployment)
	err := errors.Join(oneOf("owner", spec.Owner, Deployment, StatefulSet, DaemonSet, Job, NoOwner),
		oneOf("status.phase", spec.Status.Phase, corev1.PodPending, corev1.PodRunning, corev1.PodFailed, corev1.PodSucceeded))
	if err == nil {
		err = w.addWorkloads(&spec.Workloads, func(wl *workload, _ *host) {
			wl.replica = &spec
			wl.pod = w.renderPod(wl)
		})
	}
	if err != nil {
		return fmt.Errorf("pod %s: %w", spec.Name, err)
	}
	w.renderService(&spec.Workloads, map[string]string{"app": spec.Name})
	return nil
}

// addWorkloads runs each described workload with the pod that create gives it.
func (w *World) addWorkloads(spec *Workloads, create func(*workload, *host)) error {
	spec.Namespace, spec.UsedGiB = cmp.Or(spec.Namespace, "default"), cmp.Or(spec.UsedGiB, 0.75*spec.MemoryGiB)
	hosts, err := w.hostsOf(spec)
	if err != nil {
		return err
	}
	busy, err := spec.demand()
	if err != nil {
		return err
	}
	for i, h := range hosts {
		wl := &workload{Workloads: spec, name: spec.Name, busy: busy}
		if spec.Host == "" {
			wl.name = fmt.Sprintf("%s-%d", spec.Name, i+1)
		}
		if w.workload(spec.Namespace, wl.name) != nil {
			return fmt.Errorf("%s/%s is described twice", spec.Namespace, wl.name)
		}
		create(wl, h)
		w.place(wl, h)
	}
	if w.namespace(spec.Namespace).Name == "" {
		w.namespaces = append(w.namespaces, Namespace{Name: spec.Namespace})
	}
	if spec.VolumeZone != "" {
		w.renderVolume(spec)
	}
	return nil
}

// place starts a new workload on a host, as long ago and in the state that was described.
func (w *World) place(wl *workload, h *host) {
	if age := wl.Age.Duration; age > 0 {
		wl.pod.CreationTimestamp = w.stamp(-age)
		if wl.vm != nil {
			wl.vmi.CreationTimestamp = w.stamp(-age)
		}
	}
	wl.pod.bind(h)
	wl.pod.run(wl.pod.CreationTimestamp)
	if wl.replica != nil {
		wl.pod.report(wl.replica.Status)
	}
	if wl.finished() {
		w.finished = append(w.finished, wl)
		return
	}
	wl.arrive(longAgo)
	w.workloads = append(w.workloads, wl)
}

func (w *World) workload(namespace, name string) *workload {
	named := func(wl *workload) bool { return wl.name == name && wl.Namespace == namespace }
	return cmp.Or(find(w.workloads, named), find(w.finished, named))
}

// hostsOf returns a host for each workload.
func (w *World) hostsOf(spec *Workloads) ([]*host, error) {
	counts := spec.Hosts
	if (spec.Host == "") == (len(counts) == 0) {
		return nil, errors.New("give either host or hosts")
	}
	if spec.Host != "" {
		counts = map[string]int{spec.Host: 1}
	}
	var hosts []*host
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		h := w.host(name)
		if h == nil {
			return nil, fmt.Errorf("no host is named %q", name)
		}
		for range counts[name] {
			hosts = append(hosts, h)
		}
	}
	return hosts, nil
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

// playSteps wakes the world whenever some workload's load changes.
func (w *World) playSteps() {
	times := map[time.Duration]bool{}
	for _, wl := range w.workloads {
		for _, p := range wl.busy[1:] {
			times[p.at] = true
		}
		wl.gaps = gapsIn(wl.Steps)
	}
	for _, at := range slices.Sorted(maps.Keys(times)) {
		w.after(at-w.now, w.loadChanged)
	}
}

func (w *World) playChanges() {
	for _, h := range w.hosts {
		for _, c := range h.Changes {
			w.after(c.At.Duration-w.now, func() {
				h.change(c)
				w.loadChanged()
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
