package file

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/saved"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source"
)

// A dump gathers the objects of several files, each once, in the order of first appearance.
type dump struct {
	order    []objectKey
	byKey    map[objectKey]metav1.Object
	warnings []string
	// snapshots are the files that the snapshot command wrote.
	snapshots []*saved.File
}

type objectKey struct {
	kind            *source.Kind
	namespace, name string
}

func (d *dump) add(file string, data []byte) error {
	documents, err := manifest.Parse(file, data)
	if err != nil {
		return err
	}
	for _, document := range documents {
		if err := d.addDocument(document); err != nil {
			return err
		}
		if len(d.snapshots) > 0 && len(d.snapshots)+len(d.order) > 1 {
			return fmt.Errorf("%s: a file of 'virt-rebalancer snapshot' is whole, and cannot be mixed with other objects; name it alone", file)
		}
	}
	return nil
}

func (d *dump) addDocument(document manifest.Document) error {
	if document.Kind == saved.Kind && strings.HasPrefix(document.APIVersion, "virt-rebalancer.io/") {
		file, err := saved.Read(document)
		d.snapshots = append(d.snapshots, file)
		return err
	}
	k, err := kindOf(document)
	if k == nil {
		return err
	}
	obj, err := k.Read(document)
	if err != nil {
		return err
	}
	if k.Scope == source.Namespaced && obj.GetNamespace() == "" {
		obj.SetNamespace(metav1.NamespaceDefault)
	}
	if d.put(k, obj) {
		d.warnings = append(d.warnings, fmt.Sprintf("%s was saved at two different times; this copy is used", document))
	}
	return nil
}

// put stores an object, and reports whether it replaced another version of it.
func (d *dump) put(k *source.Kind, obj metav1.Object) bool {
	if d.byKey == nil {
		d.byKey = map[objectKey]metav1.Object{}
	}
	key := objectKey{k, obj.GetNamespace(), obj.GetName()}
	earlier, seen := d.byKey[key]
	if !seen {
		d.order = append(d.order, key)
	}
	d.byKey[key] = obj
	return seen && earlier.GetResourceVersion() != obj.GetResourceVersion()
}

// kindOf returns nil for a kind that snapshots do not use.
func kindOf(d manifest.Document) (*source.Kind, error) {
	if d.Kind == "" {
		return nil, d.Wrap(errors.New("kind is missing"))
	}
	i := slices.IndexFunc(source.Kinds, func(k *source.Kind) bool { return k.Name == d.Kind })
	switch {
	case i < 0:
		return nil, nil
	case d.APIVersion == "":
		return nil, d.Wrap(errors.New("apiVersion is missing"))
	case d.GroupVersionKind().Group != source.Kinds[i].Resource.Group: // such as Longhorn's Node, or Knative's Service
		return nil, nil
	case d.Name == "":
		return nil, d.Wrap(errors.New("metadata.name is missing"))
	}
	return source.Kinds[i], nil
}

func (d *dump) objects() object.Lists {
	var objects object.Lists
	for _, key := range d.order {
		key.kind.Add(&objects, d.byKey[key])
	}
	return objects
}

// omissions warns of a dump that leaves out the very things that move.
func omissions(o object.Lists) []string {
	isLauncher := func(pod *object.Pod) bool { return pod.Labels[virtv1.AppLabel] == "virt-launcher" }
	switch {
	case len(o.Pods) == 0:
		return []string{"the snapshot has no pods, so its nodes look empty; save a whole one with: " + dumpCommand()}
	case len(o.VMIs) == 0 && slices.ContainsFunc(o.Pods, isLauncher):
		return []string{"the snapshot has VMs' pods but no VirtualMachineInstances, so no VM can move; save a whole one with: " + dumpCommand()}
	}
	return nil
}
