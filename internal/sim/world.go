// Package sim is a cluster that lives in memory and runs in virtual time. It
// yields the API objects and load readings that a real one would, carries out
// migrations, evictions and taints, and records every breach of the product's
// promises.
//
// Its models of KubeVirt and of the scheduler share no code with the planner,
// so that it can judge the planner. Equal input gives an equal run.
package sim

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// epoch is the time at which every run starts.
var epoch = time.Date(2026, time.January, 5, 9, 0, 0, 0, time.UTC)

const (
	// longAgo is when the cluster and its workloads came to be.
	longAgo = -30 * 24 * time.Hour
	never   = time.Duration(math.MaxInt64)

	mib = 1 << 20
	gib = 1 << 30
)

// World is a running cluster. It is not safe for concurrent use. An API object
// that it has handed out is never changed, only replaced.
type World struct {
	kubeVirt   KubeVirt
	metrics    Metrics
	namespaces []Namespace
	hosts      []*host
	workloads  []*workload
	migrations []*migration
	evictions  []*eviction
	// finished holds the Failed and Succeeded pods that were described, until they are removed.
	finished []*workload

	now    time.Duration
	timers []timer
	serial int
	// lots is nil where the scheduler takes the first among equals.
	lots *rand.Rand
	// migrated holds every migration that has succeeded, whoever asked for it.
	migrated []Migrated
	// fixed holds the objects that never change.
	fixed object.Lists
	// listed caches Objects until something happens.
	listed *object.Lists
	watch  watch
}

type host struct {
	Host
	node *corev1.Node
	// The meters are shares of the host's capacity.
	cpu, memory, pressure series
	// demand is cpu, but passes 1 where the workloads want more than there is.
	demand series
	// drained is set once a drain has cordoned the host.
	drained bool
}

// workload is a VM, or one replica of an owner through all its replacements.
type workload struct {
	*Workloads
	// One of vm and replica is set.
	vm      *VMs
	replica *Pods

	name string
	vmi  *virtv1.VirtualMachineInstance
	// vmiAsRead is nil until the VMI is listed, and after each edit.
	vmiAsRead *object.VMI
	// pod is the active one. Finished ones are litter.
	pod    *pod
	litter []*object.Pod
	busy   series
	stays  []stay
	// gaps are the times in which busy is only a guess.
	gaps []span

	migration *migration
	failures  int
	// left holds the hosts that we moved it from, since load last changed for another cause.
	left []*host
}

// stay is the time that a workload spent on one host under one name.
type stay struct {
	span
	host *host
	// The workload and its pod share a name, unless it is a VM.
	name, pod string
}

// pod is an unfinished pod. Its host is nil until it is scheduled.
type pod struct {
	*corev1.Pod
	// asRead is nil until the pod is listed, and after each edit.
	asRead   *object.Pod
	owner    *workload
	host     *host
	requests amounts
	ready    bool
	// bound is where an unscheduled pod is meant to go.
	bound *host
}

type timer struct {
	at   time.Duration
	fire func()
}

// Now returns the virtual time.
func (w *World) Now() time.Time { return epoch.Add(w.now) }

// Elapsed returns the virtual time since the start.
func (w *World) Elapsed() time.Duration { return w.now }

// Sleep lets virtual time pass, at once.
func (w *World) Sleep(ctx context.Context, d time.Duration) error {
	end := w.now + d
	for ctx.Err() == nil && len(w.timers) > 0 && w.timers[0].at <= end {
		w.runUntil(w.timers[0].at)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	w.now = end
	return nil
}

func (w *World) runUntil(end time.Duration) {
	for len(w.timers) > 0 && w.timers[0].at <= end {
		next := w.timers[0]
		w.timers, w.now = w.timers[1:], next.at
		next.fire()
		w.reconcile()
	}
	w.now = end
}

// after keeps timers of equal time in the order in which they were set.
func (w *World) after(d time.Duration, fire func()) {
	at := w.now + d
	i := sort.Search(len(w.timers), func(i int) bool { return w.timers[i].at > at })
	w.timers = slices.Insert(w.timers, i, timer{at, fire})
}

// reconcile lets the cluster's controllers react to whatever has just happened.
func (w *World) reconcile() {
	w.listed = nil
	w.reconcileMigrations()
	w.reconcileEvictions()
	w.meter()
}

// meter records each host's load from now on. Its pressure is the share of demand that goes unserved.
func (w *World) meter() {
	busy, used := map[*host]float64{}, map[*host]float64{}
	for _, wl := range w.workloads {
		busy[wl.pod.host] += wl.busy.at(w.now)
		used[wl.pod.host] += wl.UsedGiB
	}
	for _, h := range w.hosts {
		demand := (h.Busy + busy[h]) / h.Cores
		h.demand.set(w.now, demand)
		h.cpu.set(w.now, min(1, demand))
		h.memory.set(w.now, min(1, used[h]/h.MemoryGiB))
		h.pressure.set(w.now, min(1, h.Throttled+1-1/max(1, demand)))
	}
}

func (w *World) stamp(at time.Duration) metav1.Time { return metav1.NewTime(epoch.Add(at)) }

func (w *World) newUID() types.UID {
	w.serial++
	return types.UID(fmt.Sprintf("00000000-0000-4000-8000-%012d", w.serial))
}

func (w *World) host(name string) *host {
	return find(w.hosts, func(h *host) bool { return h.Name == name })
}

func (w *World) namespace(name string) Namespace {
	return find(w.namespaces, func(n Namespace) bool { return n.Name == name })
}

// livePods returns every unfinished pod, so two for a VM in mid-migration.
func (w *World) livePods() []*pod {
	pods := make([]*pod, 0, len(w.workloads)+len(w.migrations))
	for _, wl := range w.workloads {
		pods = append(pods, wl.pod)
		if wl.migration != nil && wl.migration.target != nil {
			pods = append(pods, wl.migration.target)
		}
	}
	return pods
}

// arrive starts a stay on the active pod's host, and ends the one before.
func (wl *workload) arrive(at time.Duration) {
	wl.leave(at)
	wl.stays = append(wl.stays, stay{span{at, never}, wl.pod.host, wl.name, wl.pod.Name})
}

func (wl *workload) leave(at time.Duration) {
	if last := len(wl.stays) - 1; last >= 0 {
		wl.stays[last].to = min(wl.stays[last].to, at)
	}
}

// edit replaces the API object with a changed copy.
func (p *pod) edit(change func(*corev1.Pod)) {
	p.Pod, p.asRead = p.DeepCopy(), nil
	change(p.Pod)
}

func (p *pod) read() *object.Pod {
	if p.asRead == nil {
		p.asRead = object.NewPod(p.Pod)
	}
	return p.asRead
}

func (p *pod) bind(h *host) {
	p.host = h
	p.edit(func(p *corev1.Pod) { p.Spec.NodeName = h.Name })
}

func (p *pod) run(since metav1.Time) {
	p.ready = true
	p.edit(func(p *corev1.Pod) {
		p.Status = corev1.PodStatus{Phase: corev1.PodRunning, StartTime: &since, Conditions: []corev1.PodCondition{
			{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: since},
		}}
	})
}

// finish leaves the pod lying around, as KubeVirt does with launchers.
func (p *pod) finish(phase corev1.PodPhase) {
	p.edit(func(p *corev1.Pod) { p.Status = corev1.PodStatus{Phase: phase} })
	p.owner.litter = append(p.owner.litter, p.read())
}

// find returns the first item that matches, or the zero value.
func find[T any](items []T, matches func(T) bool) (found T) {
	if i := slices.IndexFunc(items, matches); i >= 0 {
		found = items[i]
	}
	return found
}

func count[T any](items []T, matches func(T) bool) (n int) {
	for _, item := range items {
		if matches(item) {
			n++
		}
	}
	return n
}
