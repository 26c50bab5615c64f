package kubevirt

import (
	"context"
	_ "embed"
	"encoding/pem"
	"fmt"
	"strings"
	"text/template"
	"time"

	registrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	virtv1 "kubevirt.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

//go:embed crds.yaml
var crds string

func (m *Model) install(ctx context.Context, config *rest.Config) error {
	if err := m.createCRDs(ctx, config); err != nil {
		return err
	}
	if err := m.registerWebhooks(ctx); err != nil {
		return err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Namespace}}
	if _, err := m.kube.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{}); err != nil {
		return err
	}
	version := "v1.6.6"
	if m.options.V15 {
		version = "v1.5.3"
	}
	install := &virtv1.KubeVirt{
		ObjectMeta: metav1.ObjectMeta{Name: Namespace},
		Spec:       virtv1.KubeVirtSpec{Configuration: m.options.Configuration},
		Status:     virtv1.KubeVirtStatus{Phase: virtv1.KubeVirtPhaseDeployed, ObservedKubeVirtVersion: version},
	}
	if _, err := m.virt.KubeVirts(Namespace).Create(ctx, install, metav1.CreateOptions{}); err != nil {
		return err
	}
	return m.awaitWebhooks(ctx)
}

func (m *Model) createCRDs(ctx context.Context, config *rest.Config) error {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return err
	}
	var manifests strings.Builder
	if err := template.Must(template.New("crds").Parse(crds)).Execute(&manifests, m.options); err != nil {
		return err
	}
	definitions := client.Resource(schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"})
	for manifest := range strings.SplitSeq(manifests.String(), "\n---\n") {
		var crd unstructured.Unstructured
		if err := yaml.Unmarshal([]byte(manifest), &crd); err != nil {
			return err
		}
		if _, err := definitions.Create(ctx, &crd, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	return wait.PollUntilContextTimeout(ctx, tick, time.Minute, true, func(ctx context.Context) (bool, error) {
		// Definitions are established in order, so the last one speaks for all.
		policies := schema.GroupVersionResource{Group: "migrations.kubevirt.io", Version: "v1alpha1", Resource: "migrationpolicies"}
		_, err := client.Resource(policies).List(ctx, metav1.ListOptions{})
		return err == nil, ignoreNotFound(err)
	})
}

func (m *Model) registerWebhooks(ctx context.Context) error {
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: m.webhooks.Certificate().Raw})
	at := func(path string) registrationv1.WebhookClientConfig {
		return registrationv1.WebhookClientConfig{URL: new(m.webhooks.URL + path), CABundle: ca}
	}
	onCreate := func(group, resource string) []registrationv1.RuleWithOperations {
		return []registrationv1.RuleWithOperations{{
			Operations: []registrationv1.OperationType{registrationv1.Create},
			Rule:       registrationv1.Rule{APIGroups: []string{group}, APIVersions: []string{"v1"}, Resources: []string{resource}},
		}}
	}
	migrations, v1 := onCreate("kubevirt.io", "virtualmachineinstancemigrations"), []string{"v1"}
	client := m.kube.AdmissionregistrationV1()
	_, err := client.MutatingWebhookConfigurations().Create(ctx, &registrationv1.MutatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "virt-api-mutator"},
		Webhooks: []registrationv1.MutatingWebhook{{
			Name: "migrations-mutator.kubevirt.io", ClientConfig: at(mutatePath), Rules: migrations,
			SideEffects: new(registrationv1.SideEffectClassNone), AdmissionReviewVersions: v1,
		}},
	}, metav1.CreateOptions{})
	if err != nil {
		return err
	}
	_, err = client.ValidatingWebhookConfigurations().Create(ctx, &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "virt-api-validator"},
		Webhooks: []registrationv1.ValidatingWebhook{{
			Name: "migration-create-validator.kubevirt.io", ClientConfig: at(validatePath), Rules: migrations,
			SideEffects: new(registrationv1.SideEffectClassNone), AdmissionReviewVersions: v1,
		}, {
			Name: "virt-launcher-eviction-interceptor.kubevirt.io", ClientConfig: at(evictPath), Rules: onCreate("", "pods/eviction"),
			SideEffects: new(registrationv1.SideEffectClassNoneOnDryRun), AdmissionReviewVersions: v1,
		}},
	}, metav1.CreateOptions{})
	return err
}

// awaitWebhooks returns once the API server refuses to migrate a VM that does not exist.
func (m *Model) awaitWebhooks(ctx context.Context) error {
	var answer error
	err := wait.PollUntilContextTimeout(ctx, tick, time.Minute, true, func(ctx context.Context) (bool, error) {
		_, answer = m.virt.VirtualMachineInstanceMigrations(Namespace).Create(ctx, &virtv1.VirtualMachineInstanceMigration{
			ObjectMeta: metav1.ObjectMeta{Name: "probe"},
			Spec:       virtv1.VirtualMachineInstanceMigrationSpec{VMIName: "absent"},
		}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return apierrors.IsBadRequest(answer), nil
	})
	if err != nil {
		return fmt.Errorf("wait for the webhooks (last answer: %w): %w", answer, err)
	}
	return nil
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
