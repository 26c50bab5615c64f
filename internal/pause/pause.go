// Package pause is a person's order to start no balancing move.
//
// It is kept in annotations on the Namespace kube-system. That exists before anything is installed,
// is in none of virt-rebalancer's manifests, and can be read by everyone who can plan.
package pause

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Namespace carries the annotations.
const Namespace = metav1.NamespaceSystem

// Annotation pauses whatever its value, which is the reason. The others are optional, and their times are in RFC 3339.
const (
	Annotation      = "virt-rebalancer.io/paused"
	ByAnnotation    = Annotation + "-by"
	SinceAnnotation = Annotation + "-since"
	UntilAnnotation = Annotation + "-until"
)

// Pause is one such order.
type Pause struct {
	Reason string    `json:"reason,omitempty"`
	By     string    `json:"by,omitempty"`
	Since  time.Time `json:"since,omitzero"`
	// Until is zero for a pause that lasts until it is lifted.
	Until time.Time `json:"until,omitzero"`
}

// In returns the pause that holds at a time, or nil. An end that cannot be read is no end.
func In(namespaces []*corev1.Namespace, now time.Time) *Pause {
	i := slices.IndexFunc(namespaces, func(n *corev1.Namespace) bool { return n.Name == Namespace })
	if i < 0 {
		return nil
	}
	annotations := namespaces[i].Annotations
	reason, paused := annotations[Annotation]
	since, _ := time.Parse(time.RFC3339, annotations[SinceAnnotation])
	until, _ := time.Parse(time.RFC3339, annotations[UntilAnnotation])
	if !paused || (!until.IsZero() && !now.Before(until)) {
		return nil
	}
	return &Pause{Reason: reason, By: annotations[ByAnnotation], Since: since, Until: until}
}

// Patch returns the merge patch that sets the pause on the Namespace. That of nil lifts it.
func Patch(p *Pause) []byte {
	patch, _ := json.Marshal(map[string]map[string]map[string]*string{"metadata": {"annotations": p.annotations()}}) // only strings
	return patch
}

func (p *Pause) annotations() map[string]*string {
	values := map[string]*string{Annotation: nil, ByAnnotation: nil, SinceAnnotation: nil, UntilAnnotation: nil}
	if p == nil {
		return values
	}
	values[Annotation], values[SinceAnnotation] = &p.Reason, new(p.Since.UTC().Format(time.RFC3339))
	if p.By != "" {
		values[ByAnnotation] = &p.By
	}
	if !p.Until.IsZero() {
		values[UntilAnnotation] = new(p.Until.UTC().Format(time.RFC3339))
	}
	return values
}

func (p *Pause) String() string {
	text := "balancing is paused"
	if p.By != "" {
		text += " by " + p.By
	}
	if p.Reason != "" {
		text += fmt.Sprintf(" (%s)", p.Reason)
	}
	if p.Until.IsZero() {
		return text + " until 'virt-rebalancer resume'"
	}
	return text + " until " + p.Until.UTC().Format("Mon 2 Jan 15:04:05 MST")
}
