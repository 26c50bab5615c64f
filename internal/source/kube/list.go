package kube

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
	"github.com/virt-rebalancer/virt-rebalancer/internal/redact"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source"
)

// pageSize bounds how many untrimmed objects of a kind are in memory at once.
const pageSize = 500

type page struct {
	objects []metav1.Object
	// next is the token for the following page, if there is one.
	next string
	// version is the resource version that the whole list shows.
	version string
}

// list returns every object of a kind, trimmed.
func (l *Live) list(ctx context.Context, k *source.Kind) ([]metav1.Object, error) {
	all, err := l.listPages(ctx, k)
	if apierrors.IsResourceExpired(err) { // the server compacted its history between two pages
		all, err = l.listPages(ctx, k)
	}
	if !k.BuiltIn() && !k.Optional() && l.absent(ctx, k.Resource.GroupVersion(), err) {
		return nil, nil
	}
	return all.objects, err
}

func (l *Live) listPages(ctx context.Context, k *source.Kind) (page, error) {
	if l.superseded(ctx, k) {
		return page{}, apierrors.NewNotFound(k.Resource.GroupResource(), "")
	}
	var (
		objects []metav1.Object
		buffer  bytes.Buffer
	)
	for token := ""; ; {
		p, err := l.page(ctx, k, token, &buffer)
		if err != nil {
			return page{}, err
		}
		objects = append(objects, p.objects...)
		if token = p.next; token == "" {
			return page{objects: objects, version: p.version}, nil
		}
	}
}

func (l *Live) page(ctx context.Context, k *source.Kind, token string, buffer *bytes.Buffer) (page, error) {
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	client, decode := l.clients.Virt.KubevirtV1().RESTClient(), customPage
	switch {
	case k.BuiltIn():
		client, decode = l.clients.Kube.CoreV1().RESTClient(), l.builtInPage
	case k.Name == virtv1.VirtualMachineInstanceGroupVersionKind.Kind:
		decode = vmiPage
	}
	request := client.Get().AbsPath(apiPath(k.Resource.GroupVersion()), k.Resource.Resource).Param("limit", strconv.Itoa(pageSize))
	if token != "" {
		request.Param("continue", token)
	}
	body, err := request.Stream(ctx)
	if err != nil {
		return page{}, err
	}
	defer body.Close()
	buffer.Reset()
	if _, err := buffer.ReadFrom(body); err != nil {
		return page{}, err
	}
	return decode(k, buffer.Bytes())
}

func apiPath(api schema.GroupVersion) string {
	if api.Group == "" {
		return "/api/" + api.Version
	}
	return "/apis/" + api.String()
}

// protobufPods returns the PodList in an answer, if it is one in protobuf.
func protobufPods(body []byte) (list []byte, ok bool) {
	const envelopeType, envelopeRaw, typeKind = 1, 2, 2 // fields of runtime.Unknown and its TypeMeta
	envelope, ok := bytes.CutPrefix(body, []byte("k8s\x00"))
	var w wire
	if !ok || string(w.body(w.body(envelope, envelopeType), typeKind)) != "PodList" {
		return nil, false
	}
	list = w.body(envelope, envelopeRaw)
	return list, list != nil
}

func (l *Live) builtInPage(k *source.Kind, body []byte) (page, error) {
	if list, ok := protobufPods(body); ok && k.Name == "Pod" {
		return l.pods.page(list)
	}
	list, _, err := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
	if err != nil {
		return page{}, fmt.Errorf("the answer is not a %sList (%w); check that the kubeconfig names an API server", k.Name, err)
	}
	if types, _, err := scheme.Scheme.ObjectKinds(list); err != nil || types[0].Kind != k.Name+"List" {
		return page{}, fmt.Errorf("the answer is not a %sList", k.Name)
	}
	p := page{next: list.(metav1.ListInterface).GetContinue(), version: list.(metav1.ListInterface).GetResourceVersion()}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		p.objects = append(p.objects, k.Trim(item.(metav1.Object)))
		return nil
	})
	return p, err
}

// customPage decodes as files are decoded, since a typed client would lose the fields that are newer than its types.
func customPage(k *source.Kind, body []byte) (page, error) {
	var list struct {
		Kind     string            `json:"kind"`
		Metadata metav1.ListMeta   `json:"metadata"`
		Items    []json.RawMessage `json:"items"`
	}
	if json.Unmarshal(body, &list) != nil || list.Kind != k.Name+"List" {
		return page{}, fmt.Errorf("the answer is not a %sList; check that the kubeconfig names an API server", k.Name)
	}
	p := page{next: list.Metadata.Continue, version: list.Metadata.ResourceVersion}
	for _, item := range list.Items {
		object, err := k.Read(manifest.Document{JSON: item})
		if err != nil {
			return page{}, malformed(k, item)
		}
		p.objects = append(p.objects, object)
	}
	return p, nil
}

// malformed reads an item again to name it, which would double the cost of reading a sound one.
func malformed(k *source.Kind, item []byte) error {
	documents, err := manifest.Parse("the answer", item)
	if err == nil && len(documents) == 1 {
		_, err = k.Read(documents[0])
	}
	return cmp.Or(err, errors.New("the answer holds a malformed item"))
}

// absent reports whether err means that the server does not have what was asked for.
// It checks rights first, so it also forbids an API that is not installed.
func (l *Live) absent(ctx context.Context, api schema.GroupVersion, err error) bool {
	return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) && !l.mayServe(ctx, api)
}

// mayServe is false only if the server says that it lacks the API.
func (l *Live) mayServe(ctx context.Context, api schema.GroupVersion) bool {
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	return !apierrors.IsNotFound(l.clients.Kube.CoreV1().RESTClient().Get().AbsPath(apiPath(api)).Do(ctx).Error())
}

// explain adds the server and the likely fix to the error of a request.
func (l *Live) explain(action string, err error) error {
	var fix string
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, unreachable := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, context.Canceled):
	case errors.Is(err, context.DeadlineExceeded):
		fix = fmt.Sprintf("; no answer in time (%s at most): check the API server's health and the network to it", l.timeout)
	case untrusted:
		fix = "; check the kubeconfig's certificate authority"
	case unreachable:
		fix = "; check that the API server is up, and that --kubeconfig and --context name the right one"
	case apierrors.IsUnauthorized(err):
		fix = "; the credentials are wrong or have expired: log in again"
	case apierrors.IsNotFound(err):
		fix = "; check that the kubeconfig names an API server"
	case apierrors.IsTooManyRequests(err), apierrors.IsServiceUnavailable(err), apierrors.IsInternalError(err):
		fix = "; check the API server's health, and try again"
	}
	return fmt.Errorf("%s at %s: %w%s", action, l.clients.Host, redact.Error(err), fix)
}

// superseded reports whether the server also has the kind's newer version, which is then read instead.
func (l *Live) superseded(ctx context.Context, k *source.Kind) bool {
	if k.Resource.GroupVersion() != source.OldClusterAPI {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, l.timeout)
	defer cancel()
	return l.clients.Kube.CoreV1().RESTClient().Get().AbsPath(apiPath(source.ClusterAPI), k.Resource.Resource).Param("limit", "1").
		SetHeader("Accept", "application/json").Do(ctx).Error() == nil
}
