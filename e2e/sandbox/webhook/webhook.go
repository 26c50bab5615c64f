// Package webhook serves admission webhooks to the sandbox's API server, on loopback.
package webhook

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"

	admissionv1 "k8s.io/api/admission/v1"
	registrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
)

type (
	// Request is what the API server asks.
	Request = admissionv1.AdmissionRequest
	// Response is a webhook's answer.
	Response = admissionv1.AdmissionResponse
)

// Hook is one webhook.
type Hook struct {
	Name      string // a domain name of three parts or more
	Mutating  bool
	Operation registrationv1.OperationType
	Resource  schema.GroupResource
	Selector  string // of the objects' labels; empty for all
	Admit     func(context.Context, *Request) (*Response, error)
}

// Serve serves and registers hooks, until the server is closed. The API server takes a moment to
// start calling them.
func Serve(ctx context.Context, kube kubernetes.Interface, hooks ...Hook) (*httptest.Server, error) {
	mux := http.NewServeMux()
	server := httptest.NewUnstartedServer(mux)
	server.Config.ErrorLog = log.New(io.Discard, "", 0) // a killed API server breaks off handshakes
	server.EnableHTTP2 = true
	server.StartTLS()
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	for _, hook := range hooks {
		mux.Handle("/"+hook.Name, hook)
		if err := hook.register(ctx, kube, registrationv1.WebhookClientConfig{URL: new(server.URL + "/" + hook.Name), CABundle: ca}); err != nil {
			server.Close()
			return nil, fmt.Errorf("register the webhook %s: %w", hook.Name, err)
		}
	}
	return server, nil
}

func (h Hook) register(ctx context.Context, kube kubernetes.Interface, address registrationv1.WebhookClientConfig) error {
	selector, err := metav1.ParseToLabelSelector(h.Selector)
	if err != nil {
		return err
	}
	rules := []registrationv1.RuleWithOperations{{
		Operations: []registrationv1.OperationType{h.Operation},
		Rule:       registrationv1.Rule{APIGroups: []string{h.Resource.Group}, APIVersions: []string{"v1"}, Resources: []string{h.Resource.Resource}},
	}}
	client, meta := kube.AdmissionregistrationV1(), metav1.ObjectMeta{Name: h.Name}
	effects, versions := new(registrationv1.SideEffectClassNoneOnDryRun), []string{"v1"}
	if h.Mutating {
		_, err = client.MutatingWebhookConfigurations().Create(ctx, &registrationv1.MutatingWebhookConfiguration{
			ObjectMeta: meta, Webhooks: []registrationv1.MutatingWebhook{{
				Name: h.Name, ClientConfig: address, Rules: rules, ObjectSelector: selector, SideEffects: effects, AdmissionReviewVersions: versions,
			}},
		}, metav1.CreateOptions{})
		return err
	}
	_, err = client.ValidatingWebhookConfigurations().Create(ctx, &registrationv1.ValidatingWebhookConfiguration{
		ObjectMeta: meta, Webhooks: []registrationv1.ValidatingWebhook{{
			Name: h.Name, ClientConfig: address, Rules: rules, ObjectSelector: selector, SideEffects: effects, AdmissionReviewVersions: versions,
		}},
	}, metav1.CreateOptions{})
	return err
}

func (h Hook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	if err := json.NewDecoder(r.Body).Decode(&review); err != nil || review.Request == nil {
		http.Error(w, "not an admission review", http.StatusBadRequest)
		return
	}
	answer, err := h.Admit(r.Context(), review.Request)
	if err != nil {
		answer = Refuse(http.StatusInternalServerError, "%v", err)
	}
	answer.UID = review.Request.UID
	review.Request, review.Response = nil, answer
	_ = json.NewEncoder(w).Encode(review) // the API server reports a broken answer
}

// Allow admits a request as it is.
func Allow() *Response { return &Response{Allowed: true} }

// Refuse gives a code and a message, but no reason.
func Refuse(code int32, format string, args ...any) *Response {
	return &Response{Result: &metav1.Status{Code: code, Message: fmt.Sprintf(format, args...)}}
}

// Field is a JSON pointer into an object, and a value for it.
type Field struct {
	Path  string
	Value any
}

// Set admits a request with some fields set.
func Set(fields ...Field) (*Response, error) {
	var operations []map[string]any
	for _, field := range fields {
		operations = append(operations, map[string]any{"op": "add", "path": field.Path, "value": field.Value})
	}
	patch, err := json.Marshal(operations)
	return &Response{Allowed: true, Patch: patch, PatchType: new(admissionv1.PatchTypeJSONPatch)}, err
}
