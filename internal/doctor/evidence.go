package doctor

import (
	"context"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/virt-rebalancer/virt-rebalancer/internal/api"
	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source/kube"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

// Evidence is all that the checks judge. Each error stands for a part that could not be read.
type Evidence struct {
	Policy policy.Policy
	// PolicyErr is set if the cluster's own policy is unusable, so that Policy is the built-in one.
	PolicyErr error
	// Input's warnings are those that every plan would carry.
	Input      usage.Input
	ClusterErr error
	LoadErr    error
	// Server is nil for a saved cluster.
	Server *Server
}

// Server is what only a running API server can tell.
type Server struct {
	// denied are the rights that the user lacks.
	denied      []right
	rightsErr   error
	openShift   bool
	descheduler kube.Descheduler
	// controller names virt-rebalancer's own controller, if it is acting.
	controller     string
	deschedulerErr error
	// unserved are those of virt-rebalancer's resources whose CRD is known to be missing.
	unserved []schema.GroupVersionResource
}

func (s *Server) lacks(resource schema.GroupVersionResource) bool {
	return slices.Contains(s.unserved, resource)
}

func unserved(ctx context.Context, clients kube.Clients) []schema.GroupVersionResource {
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	var served metav1.APIResourceList
	err := clients.Kube.Discovery().RESTClient().Get().AbsPath("/apis", api.GroupVersion.String()).Do(ctx).Into(&served)
	if err != nil && !apierrors.IsNotFound(err) {
		return nil
	}
	return slices.DeleteFunc([]schema.GroupVersionResource{api.Policies, api.Plans}, func(ours schema.GroupVersionResource) bool {
		return slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Name == ours.Resource })
	})
}

// Ask puts its questions to the API server. The namespace is that of the history and the lease.
func Ask(ctx context.Context, clients kube.Clients, namespace string) *Server {
	s := &Server{unserved: unserved(ctx, clients)}
	s.denied, s.rightsErr = deniedRights(ctx, clients.Kube.AuthorizationV1().SelfSubjectAccessReviews(), namespace)
	reader := kube.NewLive(clients)
	s.openShift = reader.MayBeOpenShift(ctx)
	if s.descheduler, s.deschedulerErr = reader.Descheduler(ctx); s.deschedulerErr == nil {
		s.controller, s.deschedulerErr = reader.ActingController(ctx, namespace)
	}
	return s
}

// Read takes in the cluster and its load just as a cycle does before it plans.
func (e *Evidence) Read(ctx context.Context, c *cycle.Cycle) {
	e.Policy, e.Input.Namespace = c.Policy, c.Namespace
	state, err := c.Read(ctx)
	if e.ClusterErr = err; err == nil {
		e.Input, e.LoadErr = usage.Input{Input: state.Input, Readings: state.Readings}, state.LoadErr
	}
}
