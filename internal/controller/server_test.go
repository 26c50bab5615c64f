package controller

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

var types = map[string][2]string{
	"nodes": {"v1", "Node"}, "namespaces": {"v1", "Namespace"}, "pods": {"v1", "Pod"}, "services": {"v1", "Service"},
	"persistentvolumes": {"v1", "PersistentVolume"}, "persistentvolumeclaims": {"v1", "PersistentVolumeClaim"},
	"priorityclasses": {"scheduling.k8s.io/v1", "PriorityClass"},
	"resourcequotas":  {"v1", "ResourceQuota"}, "poddisruptionbudgets": {"policy/v1", "PodDisruptionBudget"},
	"configmaps": {"v1", "ConfigMap"}, "events": {"v1", "Event"},
	"leases": {"coordination.k8s.io/v1", "Lease"}, "deployments": {"apps/v1", "Deployment"},
	"virtualmachineinstances": {"kubevirt.io/v1", "VirtualMachineInstance"},
	"kubedeschedulers":        {"operator.openshift.io/v1", "KubeDescheduler"},
	"rebalancepolicies":       {"virt-rebalancer.io/v1alpha1", "RebalancePolicy"},
}

// server is as much of an API server as a controller needs. Names are unique across namespaces.
type server struct {
	*httptest.Server
	mu      sync.Mutex
	version int
	objects map[string]map[string][]byte
	// backlog holds, by resource, the events that its one watch has yet to send.
	backlog map[string]chan []byte
	writes  []string
	// refused holds the status that a resource answers with, and muted those whose watch has fallen behind.
	refused map[string]int
	muted   map[string]bool
}

func newServer(t *testing.T) *server {
	s := &server{objects: map[string]map[string][]byte{}, backlog: map[string]chan []byte{}, refused: map[string]int{}, muted: map[string]bool{}}
	for resource := range types {
		s.objects[resource] = map[string][]byte{}
	}
	s.Server = httptest.NewServer(s)
	t.Cleanup(s.Close)
	return s
}

func (s *server) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

func (s *server) put(resource string, object any) {
	data, _ := json.Marshal(object)
	s.locked(func() { s.store(resource, "MODIFIED", data) })
}

func (s *server) remove(resource, name string) {
	s.locked(func() { s.store(resource, "DELETED", s.objects[resource][name]) })
}

func (s *server) text(resource, name string) (text string) {
	s.locked(func() { text = string(s.objects[resource][name]) })
	return text
}

func (s *server) store(resource, event string, data []byte) []byte {
	var object unstructured.Unstructured
	_ = json.Unmarshal(data, &object.Object)
	s.version++
	object.SetResourceVersion(strconv.Itoa(s.version))
	object.SetAPIVersion(types[resource][0])
	object.SetKind(types[resource][1])
	data, _ = json.Marshal(object.Object)
	if s.objects[resource][object.GetName()] = data; event == "DELETED" {
		delete(s.objects[resource], object.GetName())
	}
	if backlog := s.backlog[resource]; backlog != nil && !s.muted[resource] {
		backlog <- fmt.Appendf(nil, `{"type": %q, "object": %s}`, event, data)
	}
	return data
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	parts := strings.Split(strings.TrimSuffix(r.URL.Path, "/status"), "/")
	resource, name := parts[len(parts)-1], ""
	if _, collection := types[resource]; !collection {
		resource, name = parts[len(parts)-2], resource
	}
	body, _ := io.ReadAll(r.Body)
	var code int
	var backlog chan []byte
	s.locked(func() {
		code, body = s.answer(r.Method, resource, name, body, r.FormValue("watch") == "")
		backlog = s.backlog[resource]
	})
	w.WriteHeader(code)
	if code != http.StatusOK || r.FormValue("watch") == "" {
		_, _ = w.Write(body)
		return
	}
	for {
		w.(http.Flusher).Flush()
		select {
		case event := <-backlog:
			_, _ = w.Write(event)
		case <-r.Context().Done():
			return
		}
	}
}

func (s *server) answer(method, resource, name string, body []byte, list bool) (int, []byte) {
	stored := s.objects[resource][name]
	switch {
	case s.refused[resource] != 0:
		return s.refused[resource], nil
	case s.objects[resource] == nil, name != "" && stored == nil:
		return http.StatusNotFound, nil
	case method == http.MethodGet && name != "", method == http.MethodGet && !list:
		return http.StatusOK, stored
	case method == http.MethodGet:
		if s.backlog[resource] == nil {
			s.backlog[resource] = make(chan []byte, 2000)
		}
		var items []string
		for _, item := range s.objects[resource] {
			items = append(items, string(item))
		}
		return http.StatusOK, fmt.Appendf(nil, `{"apiVersion": %q, "kind": "%sList", "metadata": {"resourceVersion": "%d"}, "items": [%s]}`,
			types[resource][0], types[resource][1], s.version, strings.Join(items, ","))
	case method == http.MethodPatch:
		var node corev1.Node // only nodes are patched
		_, _ = json.Unmarshal(stored, &node), json.Unmarshal(body, &node)
		body, _ = json.Marshal(node)
	case !json.Valid(body):
		object, _, _ := scheme.Codecs.UniversalDeserializer().Decode(body, nil, nil)
		body, _ = json.Marshal(object)
	}
	if !slices.Contains(s.writes, resource) {
		s.writes = append(s.writes, resource)
	}
	return http.StatusOK, s.store(resource, "MODIFIED", body)
}
