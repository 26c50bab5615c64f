package kubevirt

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	virtv1 "kubevirt.io/api/core/v1"
)

const (
	mutatePath   = "/migration-mutate"
	validatePath = "/migration-validate"
	evictPath    = "/eviction"
)

type (
	request  = admissionv1.AdmissionRequest
	response = admissionv1.AdmissionResponse
	admitter func(context.Context, *request) (*response, error)
)

func (m *Model) serveWebhooks() *httptest.Server {
	mux := http.NewServeMux()
	mux.Handle(mutatePath, admitter(mutateMigration))
	mux.Handle(validatePath, admitter(m.validateMigration))
	mux.Handle(evictPath, admitter(m.admitEviction))
	server := httptest.NewUnstartedServer(mux)
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // a killed API server breaks off handshakes
	server.StartTLS()
	return server
}

func (admit admitter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "not an admission review", http.StatusBadRequest)
		return
	}
	answer, err := admit(r.Context(), review.Request)
	if err != nil {
		answer = refuse(http.StatusInternalServerError, "%v", err)
	}
	answer.UID = review.Request.UID
	review.Request, review.Response = nil, answer
	_ = json.NewEncoder(w).Encode(review) // the API server reports a broken answer
}

func allow() *response { return &response{Allowed: true} }

// refuse gives no reason, as KubeVirt does not: only the message tells refusals apart.
func refuse(code int32, format string, args ...any) *response {
	return &response{Result: &metav1.Status{Code: code, Message: fmt.Sprintf(format, args...)}}
}

func mutateMigration(_ context.Context, r *request) (*response, error) {
	var migration virtv1.VirtualMachineInstanceMigration
	if err := json.Unmarshal(r.Object.Raw, &migration); err != nil {
		return nil, err
	}
	patch, err := json.Marshal([]map[string]any{
		{"op": "add", "path": "/metadata/labels", "value": labels.Merge(migration.Labels, labels.Set{virtv1.MigrationSelectorLabel: migration.Spec.VMIName})},
		{"op": "add", "path": "/metadata/finalizers", "value": append(migration.Finalizers, virtv1.VirtualMachineInstanceMigrationFinalizer)},
	})
	return &response{Allowed: true, Patch: patch, PatchType: new(admissionv1.PatchTypeJSONPatch)}, err
}

func (m *Model) validateMigration(ctx context.Context, r *request) (*response, error) {
	var migration virtv1.VirtualMachineInstanceMigration
	if err := json.Unmarshal(r.Object.Raw, &migration); err != nil {
		return nil, err
	}
	name := migration.Spec.VMIName
	vmi, err := m.virt.VirtualMachineInstances(r.Namespace).Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return refuse(http.StatusBadRequest, "the VMI \"%s/%s\" does not exist", r.Namespace, name), nil
	case err != nil:
		return nil, err
	case vmi.IsFinal():
		return refuse(http.StatusBadRequest, "Cannot migrate VMI in finalized state."), nil
	}
	for _, c := range vmi.Status.Conditions {
		if c.Type == virtv1.VirtualMachineInstanceIsMigratable && c.Status == corev1.ConditionFalse {
			return refuse(http.StatusBadRequest, "Cannot migrate VMI, Reason: %s, Message: %s", c.Reason, c.Message), nil
		}
	}
	others, err := m.virt.VirtualMachineInstanceMigrations(r.Namespace).List(ctx, metav1.ListOptions{LabelSelector: virtv1.MigrationSelectorLabel + "=" + name})
	if err != nil {
		return nil, err
	}
	for _, other := range others.Items {
		if !other.IsFinal() {
			return refuse(http.StatusBadRequest, "in-flight migration detected: %s is not finished", other.UID), nil
		}
	}
	return allow(), nil
}

func (m *Model) admitEviction(ctx context.Context, r *request) (*response, error) {
	pod, err := m.kube.CoreV1().Pods(r.Namespace).Get(ctx, r.Name, metav1.GetOptions{})
	if err != nil {
		return allow(), ignoreNotFound(err)
	}
	if !IsLauncher(pod) || finished(pod) {
		return allow(), nil
	}
	vmis := m.virt.VirtualMachineInstances(r.Namespace)
	vmi, err := vmis.Get(ctx, pod.Annotations[virtv1.DomainAnnotation], metav1.GetOptions{})
	if err != nil {
		return allow(), ignoreNotFound(err)
	}
	strategy := m.evictionStrategy(vmi)
	switch {
	case strategy == virtv1.EvictionStrategyNone, strategy == virtv1.EvictionStrategyLiveMigrateIfPossible && !vmi.IsMigratable():
		return allow(), nil
	case strategy == virtv1.EvictionStrategyLiveMigrate && !vmi.IsMigratable():
		return refuse(http.StatusTooManyRequests, "VMI %s has an eviction strategy but is not live-migratable", vmi.Name), nil
	}
	if !ptr.Deref(r.DryRun, false) && vmi.Status.NodeName == pod.Spec.NodeName {
		err = m.updateVMI(ctx, nameOf(vmi), func(vmi *virtv1.VirtualMachineInstance) { vmi.Status.EvacuationNodeName = pod.Spec.NodeName })
	}
	return refuse(http.StatusTooManyRequests, "Eviction triggered evacuation of VMI %q", nameOf(vmi)), err
}

func (m *Model) evictionStrategy(vmi *virtv1.VirtualMachineInstance) virtv1.EvictionStrategy {
	return ptr.Deref(vmi.Spec.EvictionStrategy, ptr.Deref(m.configuration().EvictionStrategy, virtv1.EvictionStrategyNone))
}
