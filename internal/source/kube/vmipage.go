package kube

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source"
)

// vmiPage reads a page in one pass, to what customPage would give, and
// the VMs share their equal parts. It leaves it to customPage to word an error.
func vmiPage(k *source.Kind, body []byte) (page, error) {
	var list struct {
		Kind     string                `json:"kind"`
		Metadata metav1.ListMeta       `json:"metadata"`
		Items    []*source.VMIDocument `json:"items"`
	}
	err := json.Unmarshal(body, &list, jsontext.AllowDuplicateNames(true), json.WithUnmarshalers(json.JoinUnmarshalers(
		skipped[[]metav1.ManagedFieldsEntry](), shared[object.NodeSelector](), shared[[]object.VMICondition](),
		shared[*corev1.Affinity](), shared[[]corev1.Toleration](), shared[[]corev1.TopologySpreadConstraint](),
		shared[corev1.ResourceList](), shared[*virtv1.CPU](), shared[*object.VMIMemory](), shared[*virtv1.MemoryStatus](),
		shared[object.VMIDevices](), shared[*virtv1.Machine](),
	)))
	if err != nil || list.Kind != k.Name+"List" {
		return customPage(k, body)
	}
	p := page{next: list.Metadata.Continue, version: list.Metadata.ResourceVersion}
	for _, item := range list.Items {
		if item == nil {
			return customPage(k, body)
		}
		p.objects = append(p.objects, k.Trim(item.VMI()))
	}
	return p, nil
}

func skipped[T any]() *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, _ *T) error {
		_, err := decoder.ReadValue()
		return err
	})
}

func shared[T any]() *json.Unmarshalers {
	var s interner[T]
	return json.UnmarshalFromFunc(func(decoder *jsontext.Decoder, into *T) error {
		encoded, err := decoder.ReadValue()
		if err == nil {
			*into, err = s.get(encoded, func(encoded []byte) (value T, err error) {
				err = json.Unmarshal(encoded, &value)
				return value, err
			})
		}
		return err
	})
}
