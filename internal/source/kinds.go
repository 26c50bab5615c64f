// Package source lists the kinds of object that a snapshot is built from, and trims each
// object to what placement needs. Its subpackages read an API server, files and load.
package source

import (
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	virtv1 "kubevirt.io/api/core/v1"
	migrationsv1 "kubevirt.io/api/migrations/v1alpha1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

// A Kind is one type of object in a snapshot, however it is read.
type Kind struct {
	Name     string
	Resource schema.GroupVersionResource
	Scope    scope
	handling
}

type scope int

// Objects of a Namespaced kind default to the namespace "default".
const (
	clusterWide scope = iota
	Namespaced
)

// handling is the part of a kind that depends on its Go type.
type handling struct {
	decode func(manifest.Document) (metav1.Object, error)
	// Trim returns the object without what placement never reads. It may change the one that it is given.
	Trim func(metav1.Object) metav1.Object
	Add  func(*object.Lists, metav1.Object)
}

var (
	core = corev1.SchemeGroupVersion
	// KubeVirt's own SchemeGroupVersion can be changed through the environment.
	virt = schema.GroupVersion{Group: "kubevirt.io", Version: "v1"}
)

// MigrationKind is read apart from the other kinds, since the order of reading matters.
var MigrationKind = &Kind{
	"VirtualMachineInstanceMigration", virt.WithResource("virtualmachineinstancemigrations"), Namespaced,
	handle(trimMigration, func(o *object.Lists) *[]*virtv1.VirtualMachineInstanceMigration { return &o.Migrations }),
}

// Kinds lists every kind in a snapshot.
var Kinds = append([]*Kind{
	{
		"Node", core.WithResource("nodes"), clusterWide,
		handle(trimNode, func(o *object.Lists) *[]*corev1.Node { return &o.Nodes }),
	},
	{
		"Namespace", core.WithResource("namespaces"), clusterWide,
		handle(nil, func(o *object.Lists) *[]*corev1.Namespace { return &o.Namespaces }),
	},
	{"Pod", core.WithResource("pods"), Namespaced, podHandling},
	{
		"PersistentVolumeClaim", core.WithResource("persistentvolumeclaims"), Namespaced,
		handle(nil, func(o *object.Lists) *[]*corev1.PersistentVolumeClaim { return &o.Claims }),
	},
	{
		"PersistentVolume", core.WithResource("persistentvolumes"), clusterWide,
		handle(trimVolume, func(o *object.Lists) *[]*corev1.PersistentVolume { return &o.Volumes }),
	},
	{
		"ResourceQuota", core.WithResource("resourcequotas"), Namespaced,
		handle(nil, func(o *object.Lists) *[]*corev1.ResourceQuota { return &o.Quotas }),
	},
	{
		"Service", core.WithResource("services"), Namespaced,
		handle(trimService, func(o *object.Lists) *[]*corev1.Service { return &o.Services }),
	},
	{
		"PodDisruptionBudget", policyv1.SchemeGroupVersion.WithResource("poddisruptionbudgets"), Namespaced,
		handle(nil, func(o *object.Lists) *[]*policyv1.PodDisruptionBudget { return &o.Budgets }),
	},
	{
		"PriorityClass", schedulingv1.SchemeGroupVersion.WithResource("priorityclasses"), clusterWide,
		handle(nil, func(o *object.Lists) *[]*schedulingv1.PriorityClass { return &o.PriorityClasses }),
	},
	{
		"VirtualMachineInstance", virt.WithResource("virtualmachineinstances"), Namespaced,
		handle(trimVMI, func(o *object.Lists) *[]*object.VMI { return &o.VMIs }).decodedBy(decodeVMI),
	},
	MigrationKind,
	{
		"MigrationPolicy", migrationsv1.SchemeGroupVersion.WithResource("migrationpolicies"), clusterWide,
		handle(nil, func(o *object.Lists) *[]*migrationsv1.MigrationPolicy { return &o.MigrationPolicies }),
	},
	{
		"KubeVirt", virt.WithResource("kubevirts"), Namespaced,
		handle(trimKubeVirt, func(o *object.Lists) *[]*virtv1.KubeVirt { return &o.KubeVirts }),
	},
}, optionalKinds...)

// handle returns the handling of objects that belong in the given field. Their metadata is trimmed in any case.
func handle[T any, P interface {
	*T
	metav1.Object
}](trim func(P), field func(*object.Lists) *[]P) handling {
	return handling{
		decode: func(d manifest.Document) (metav1.Object, error) {
			obj := P(new(T))
			return obj, d.Decode(obj)
		},
		Trim: func(obj metav1.Object) metav1.Object {
			TrimMetadata(obj)
			if trim != nil {
				trim(obj.(P))
			}
			return obj
		},
		Add: func(o *object.Lists, obj metav1.Object) { *field(o) = append(*field(o), obj.(P)) },
	}
}

func (h handling) decodedBy(decode func(manifest.Document) (metav1.Object, error)) handling {
	h.decode = decode
	return h
}

// Read decodes and trims a document.
func (h handling) Read(d manifest.Document) (metav1.Object, error) {
	obj, err := h.decode(d)
	if err != nil {
		return nil, err
	}
	return h.Trim(obj), nil
}

// BuiltIn reports whether every API server has the kind, and can send it as protobuf.
func (k *Kind) BuiltIn() bool { return scheme.Scheme.IsGroupRegistered(k.Resource.Group) }

// Gaps warns of kinds whose absence makes the other objects misleading.
func Gaps(o object.Lists) []string {
	if len(o.VMIs) > 0 && len(o.KubeVirts) == 0 {
		return []string{"there are VMs but no KubeVirt object, so KubeVirt's version and migration limits are assumed"}
	}
	return nil
}
