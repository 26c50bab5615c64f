package kubevirt

import (
	"context"
	"errors"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// ReadManifests decodes a stream of YAML documents.
func ReadManifests(text io.Reader) ([]*unstructured.Unstructured, error) {
	var manifests []*unstructured.Unstructured
	for decoder := yaml.NewYAMLToJSONDecoder(text); ; {
		var manifest *unstructured.Unstructured
		switch err := decoder.Decode(&manifest); {
		case errors.Is(err, io.EOF):
			return manifests, nil
		case err != nil:
			return nil, err
		case manifest != nil:
			manifests = append(manifests, manifest)
		}
	}
}

// Create creates objects, and returns once the resources that they define are served.
func (o *Objects) Create(ctx context.Context, manifests []*unstructured.Unstructured) error {
	var defined []schema.GroupVersionResource
	for _, manifest := range manifests {
		resource, _ := meta.UnsafeGuessKindToResource(manifest.GroupVersionKind())
		if _, err := o.Dynamic.Resource(resource).Namespace(manifest.GetNamespace()).Create(ctx, manifest, metav1.CreateOptions{}); err != nil {
			return fmt.Errorf("create %s %s: %w", manifest.GetKind(), manifest.GetName(), err)
		}
		if name := schema.ParseGroupResource(manifest.GetName()); manifest.GetKind() == "CustomResourceDefinition" && name.Group == VMIResource.Group {
			defined = append(defined, name.WithVersion(VMIResource.Version))
		}
	}
	for _, resource := range defined {
		err := reconcile.Await(ctx, resource.Resource+" to be served", func(ctx context.Context) (bool, error) {
			_, err := o.Dynamic.Resource(resource).List(ctx, metav1.ListOptions{})
			return err == nil, reconcile.IgnoreNotFound(err)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
