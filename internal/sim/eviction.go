package sim

import (
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

const (
	// schedulingDelay lets a whole wave start before the first replacement is placed.
	schedulingDelay = time.Second
	podStartUp      = 20 * time.Second
)

// eviction ties an evicted pod to its replacement.
type eviction struct {
	evicted     types.UID
	from        *host
	at          time.Duration
	replacement *pod
	// renewal is set if the eviction is for the pod's own sake, and not to move it.
	renewal bool
}

// evict removes a replica's pod, and has its owner make another.
func (w *World) evict(wl *workload, expected *host, renewal bool) {
	e := &eviction{evicted: wl.pod.UID, from: wl.pod.host, at: w.now, renewal: renewal}
	wl.leave(w.now)
	if wl.replica.Owner != StatefulSet {
		wl.name = fmt.Sprintf("%s-%05d", wl.Name, w.serial)
	}
	wl.pod = w.renderPod(wl)
	wl.pod.bound, e.replacement = expected, wl.pod
	w.evictions = append(w.evictions, e)
	w.after(schedulingDelay, func() {})
}

// remove deletes a finished pod.
func (w *World) remove(wl *workload) {
	w.finished = slices.DeleteFunc(w.finished, func(other *workload) bool { return other == wl })
}

func (w *World) reconcileEvictions() {
	for _, e := range w.evictions {
		p := e.replacement
		if p.host != nil || w.now < e.at+schedulingDelay {
			continue
		}
		h := w.schedule(p)
		if spec := p.owner.replica; spec.Owner == DaemonSet || spec.Returns && w.refusal(p, e.from, w.scheduled()) == "" {
			h = e.from
		}
		if h == nil {
			continue
		}
		p.bind(h)
		p.owner.arrive(w.now)
		if e.renewal && h != e.from {
			w.loadChanged()
		} else if h != e.from {
			p.owner.left = append(p.owner.left, e.from)
		}
		w.after(podStartUp, func() { p.run(w.stamp(w.now)) })
	}
}
