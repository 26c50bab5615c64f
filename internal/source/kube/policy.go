package kube

import (
	"context"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/virt-rebalancer/virt-rebalancer/internal/api"
	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
	"github.com/virt-rebalancer/virt-rebalancer/internal/pause"
)

// ClusterPolicy is the config that a cluster holds. Either object is nil if there is none.
type ClusterPolicy struct {
	KubeDescheduler, RebalancePolicy *unstructured.Unstructured
}

// Files returns the objects in the order of merging, without their status and metadata, which change without an edit.
func (c ClusterPolicy) Files() (files []config.File) {
	if object := c.KubeDescheduler; object != nil {
		files = append(files, fileOf(object, "the cluster's KubeDescheduler"))
		files[0].FromCluster = true
	}
	if object := c.RebalancePolicy; object != nil {
		files = append(files, fileOf(object, "the cluster's RebalancePolicy"))
	}
	return files
}

func fileOf(object *unstructured.Unstructured, source string) config.File {
	bare := unstructured.Unstructured{Object: maps.Clone(object.Object)}
	delete(bare.Object, "status")
	delete(bare.Object, "metadata")
	bare.SetName(object.GetName())
	data, _ := bare.MarshalJSON() // it was decoded from JSON, so this cannot fail
	return config.File{Name: "the cluster", Source: source, Data: data}
}

// RebalancePolicy returns nil if there is none. One that may exist but cannot
// be read is an error, since a default in its place could move what it excludes.
func (l *Live) RebalancePolicy(ctx context.Context) (*unstructured.Unstructured, error) {
	request, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	object, err := l.clients.Dynamic.Resource(api.Policies).Get(request, api.PolicyName, metav1.GetOptions{})
	switch {
	case l.absent(ctx, api.GroupVersion, err):
		return nil, nil
	case apierrors.IsForbidden(err):
		return nil, fmt.Errorf("get the RebalancePolicy at %s: %w; let this user get %s, or give --config", l.clients.Host, err, api.Policies.GroupResource())
	case err != nil:
		return nil, l.explain("get the RebalancePolicy", err)
	}
	return object, nil
}

// Paused returns the pause that holds, or nil. It lists, since that is the right that every plan needs.
func (l *Live) Paused(ctx context.Context) (*pause.Pause, error) {
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	named := metav1.ListOptions{FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, pause.Namespace).String()}
	list, err := l.clients.Kube.CoreV1().Namespaces().List(ctx, named)
	if err != nil {
		return nil, l.explain("look for a pause on the Namespace "+pause.Namespace, err)
	}
	namespaces := make([]*corev1.Namespace, len(list.Items))
	for i := range list.Items {
		namespaces[i] = &list.Items[i]
	}
	return pause.In(namespaces, l.clients.Now()), nil
}
