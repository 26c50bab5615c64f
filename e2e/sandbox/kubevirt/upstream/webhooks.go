package upstream

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/webhook"
)

// redirect points a configuration's webhooks from virt-api's Service to a URL. It refuses any
// other address, since the API server would dial it.
func redirect(configuration *unstructured.Unstructured, url string, ca []byte) error {
	hooks, _ := configuration.Object["webhooks"].([]any)
	for _, entry := range hooks {
		hook, _ := entry.(map[string]any)
		if service, _, _ := unstructured.NestedString(hook, "clientConfig", "service", "name"); service != api {
			return fmt.Errorf("the webhook %v of %s does not call the Service %s", hook["name"], configuration.GetName(), api)
		}
		path, _, _ := unstructured.NestedString(hook, "clientConfig", "service", "path")
		hook["clientConfig"] = map[string]any{"url": url + "/" + strings.TrimPrefix(path, "/"), "caBundle": base64.StdEncoding.EncodeToString(ca)}
	}
	return nil
}

// placement binds a booting VM's first pod to its host. Unlike a selector or an affinity, that
// leaves nothing on the VMI or the pod that a later placement would read.
func (p *Programs) placement() webhook.Hook {
	return webhook.Hook{
		Name: "first-pods.sandbox.test", Mutating: true, Operation: registrationv1.Create, Resource: corev1.Resource("pods"),
		Selector: virtv1.AppLabel + "=virt-launcher,!" + virtv1.MigrationJobLabel,
		Admit: func(_ context.Context, r *webhook.Request) (*webhook.Response, error) {
			var pod corev1.Pod
			if err := json.Unmarshal(r.Object.Raw, &pod); err != nil {
				return nil, err
			}
			host, booting := p.hosts.Load(types.NamespacedName{Namespace: r.Namespace, Name: pod.Annotations[virtv1.DomainAnnotation]})
			if !booting {
				return webhook.Allow(), nil
			}
			return webhook.Set(webhook.Field{Path: "/spec/nodeName", Value: host})
		},
	}
}

// tokenVolume stands in for the volume that the ServiceAccount admission plugin would add, which
// the sandbox lacks. virt-controller counts it, and replaces an attachment pod without it for ever.
func tokenVolume() webhook.Hook {
	return webhook.Hook{
		Name: "attachment-pods.sandbox.test", Mutating: true, Operation: registrationv1.Create, Resource: corev1.Resource("pods"),
		Selector: virtv1.AppLabel + "=hotplug-disk",
		Admit: func(context.Context, *webhook.Request) (*webhook.Response, error) {
			return webhook.Set(webhook.Field{Path: "/spec/volumes/-", Value: corev1.Volume{Name: "kube-api-access"}})
		},
	}
}
