package sim

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

const (
	// schedulingDelay lets a whole wave start before the first replacement is placed.
	schedulingDelay = time.Second
	podStartUp      = 20 * time.Second
)

// eviction links an evicted pod to its replacement.
type eviction struct {
	evicted     types.UID
	from        *host
	at          time.Duration
	replacement *pod
	// expired is set if the eviction is for the pod's own sake, and not to move it.
	expired bool
}

// replicaController stands for the owners of ordinary pods, which replace those that are evicted.
type replicaController struct {
	clock     *clock
	store     *store
	render    *renderer
	scheduler *scheduler

	evictions []*eviction
}

// evict removes a replica's pod, and has its owner make another.
func (c *replicaController) evict(wl *workload, expected *host, expired bool) {
	e := &eviction{evicted: wl.pod.UID, from: wl.pod.host, at: c.clock.now, expired: expired}
	wl.leave(c.clock.now)
	if wl.replica.Owner != StatefulSet {
		wl.name = fmt.Sprintf("%s-%05d", wl.Name, c.render.serial)
	}
	wl.pod = c.render.pod(wl)
	wl.pod.expected, e.replacement = expected, wl.pod
	c.evictions = append(c.evictions, e)
	c.clock.after(schedulingDelay, func() {})
}

func (c *replicaController) reconcile() {
	for _, e := range c.evictions {
		p := e.replacement
		if p.host != nil || c.clock.now < e.at+schedulingDelay {
			continue
		}
		h := c.scheduler.schedule(p)
		if spec := p.owner.replica; spec.Owner == DaemonSet || spec.Returns && c.scheduler.refusal(p, e.from, c.store.scheduled()) == "" {
			h = e.from
		}
		if h == nil {
			continue
		}
		p.bind(h)
		p.owner.arrive(c.clock.now)
		if e.expired && h != e.from {
			c.store.loadChanged()
		} else if h != e.from {
			p.owner.left = append(p.owner.left, e.from)
		}
		c.clock.after(podStartUp, func() { p.run(stamp(c.clock.now)) })
	}
}
