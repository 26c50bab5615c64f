package kubevirt

import (
	"context"
	"net/url"
	"reflect"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	virtv1 "kubevirt.io/api/core/v1"
)

// HandlerAccount is virt-handler's service account.
const HandlerAccount = "kubevirt-handler"

// write changes a VMI as the virt-handler of a node, with only that one's rights. It fails with
// a conflict if the VMI is out of date.
func (h *handler) write(ctx context.Context, vmi *virtv1.VirtualMachineInstance, node string, change func(*virtv1.VirtualMachineInstance)) error {
	changed := vmi.DeepCopy()
	if change(changed); equality.Semantic.DeepEqual(vmi, changed) {
		return nil
	}
	before, err := runtime.DefaultUnstructuredConverter.ToUnstructured(vmi)
	if err != nil {
		return err
	}
	after, err := runtime.DefaultUnstructuredConverter.ToUnstructured(changed)
	if err != nil {
		return err
	}
	// virt-handler may not patch, and our types would drop the fields of a newer KubeVirt.
	stored, err := h.objects.Dynamic.Resource(VMIResource).Namespace(vmi.Namespace).Get(ctx, vmi.Name, metav1.GetOptions{})
	if err != nil {
		return err
	}
	carryOver(before, after, stored.Object)
	stored.SetResourceVersion(vmi.ResourceVersion)
	body, err := stored.MarshalJSON()
	if err != nil {
		return err
	}
	return h.objects.Virt.RESTClient().Put().Namespace(vmi.Namespace).Resource(VMIResource.Resource).Name(vmi.Name).
		SetHeader(authenticationv1.ImpersonateUserHeader, "system:serviceaccount:"+Namespace+":"+HandlerAccount).
		SetHeader(authenticationv1.ImpersonateUserExtraHeaderPrefix+url.PathEscape("authentication.kubernetes.io/node-name"), node).
		SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx).Error()
}

// carryOver makes the changes between two JSON objects in a third. A merge patch would lose the
// null times in conditions, on which virt-controller's own patches depend.
func carryOver(before, after, onto map[string]any) {
	for key := range before {
		if _, kept := after[key]; !kept {
			delete(onto, key)
		}
	}
	for key, value := range after {
		old, _ := before[key].(map[string]any)
		fresh, isObject := value.(map[string]any)
		inner, isThere := onto[key].(map[string]any)
		switch {
		case reflect.DeepEqual(before[key], value):
		case isObject && isThere:
			carryOver(old, fresh, inner)
		default:
			onto[key] = value
		}
	}
}
