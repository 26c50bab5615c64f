package migrator

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
)

const (
	// The pause between two lists of a whole namespace grows with the eviction's age, within these bounds.
	minScanPause = 5 * time.Second
	maxScanPause = 30 * time.Second
	// jobNameLabel is the older of a Job's two labels, which every version sets.
	jobNameLabel = "job-name"
)

// podFinder lists the pods of an evicted pod's owner, without the right to read that owner's selector.
type podFinder struct {
	*client

	mu sync.Mutex
	// scans are by evicted pod. They only save requests.
	scans map[types.UID]scan
}

// scan is what a list of the whole namespace showed.
type scan struct {
	at time.Time
	// shared are the labels that all of the owner's pods had. A replacement may yet lack one.
	shared labels.Set
}

// find returns the owner's pods. Unless thorough, it may miss one for up to maxScanPause.
func (p *podFinder) find(ctx context.Context, s Status, thorough bool) ([]corev1.Pod, error) {
	if options, certain := ownerFilter(s); options != (metav1.ListOptions{}) {
		if pods, err := p.list(ctx, s, options); err != nil || certain || len(pods) > 0 {
			return pods, err
		}
	}
	now := p.opts.Clock.Now()
	p.mu.Lock()
	last, scanned := p.scans[s.Request.UID]
	p.mu.Unlock()
	if scanned && !thorough && now.Sub(last.at) < min(max(last.at.Sub(s.Started), minScanPause), maxScanPause) {
		if len(last.shared) == 0 {
			return nil, nil
		}
		return p.list(ctx, s, metav1.ListOptions{LabelSelector: last.shared.String()})
	}
	pods, err := p.list(ctx, s, metav1.ListOptions{})
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	maps.DeleteFunc(p.scans, func(_ types.UID, old scan) bool { return now.Sub(old.at) > maxScanPause })
	p.scans[s.Request.UID] = scan{now, sharedLabels(pods)}
	return pods, nil
}

// ownerFilter narrows a list by what Kubernetes' own controllers keep the same between a pod and its
// replacement. A filter that is not certain is a guess, which holds if it finds any pod of the owner.
func ownerFilter(s Status) (options metav1.ListOptions, certain bool) {
	byLabel := func(key, value string) {
		if len(validation.IsValidLabelValue(value)) == 0 {
			options.LabelSelector = labels.Set{key: value}.String()
		}
	}
	switch kind, name, _ := strings.Cut(s.OwnerName, "/"); kind {
	case "StatefulSet":
		return metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("metadata.name", s.Request.Name).String()}, true
	case "DaemonSet":
		return metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector("spec.nodeName", s.Request.From).String()}, true
	case "ReplicaSet":
		if dash := strings.LastIndex(name, "-"); dash >= 0 {
			byLabel(appsv1.DefaultDeploymentUniqueLabelKey, name[dash+1:])
		}
	case "Job":
		byLabel(jobNameLabel, name)
	}
	return options, false
}

func (p *podFinder) list(ctx context.Context, s Status, options metav1.ListOptions) ([]corev1.Pod, error) {
	list, err := p.kube.CoreV1().Pods(s.Request.Namespace).List(ctx, options)
	if err != nil {
		return nil, fmt.Errorf("list pods in %s: %w", s.Request.Namespace, err)
	}
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOfNoCopy(&pod)
		if owner != nil && s.Owner != "" {
			return owner.UID != s.Owner
		}
		return owner == nil || ownerName(owner) != s.OwnerName
	}), nil
}

func ownerName(owner *metav1.OwnerReference) string { return owner.Kind + "/" + owner.Name }

func sharedLabels(pods []corev1.Pod) labels.Set {
	if len(pods) == 0 {
		return nil
	}
	shared := maps.Clone(pods[0].Labels)
	for i := range pods {
		maps.DeleteFunc(shared, func(key, value string) bool {
			theirs, labelled := pods[i].Labels[key]
			return !labelled || theirs != value
		})
	}
	return shared
}
