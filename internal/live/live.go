// Package live connects a cycle to the outside: an API server or a snapshot's
// files, and Prometheus. Making a cycle only reads.
package live

import (
	"context"
	"errors"
	"io"
	"slices"

	"k8s.io/client-go/rest"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/history"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source"
	"github.com/virt-rebalancer/virt-rebalancer/migrator"
	"github.com/virt-rebalancer/virt-rebalancer/softtaint"
)

// DefaultNamespace is where the controller runs and state is kept, unless a Site says otherwise.
const DefaultNamespace = "virt-rebalancer"

const (
	rivalEvicts = "OpenShift's descheduler is evicting pods, and two balancers would fight: " +
		"set its KubeDescheduler's mode to Predictive, then run with --mode Automatic"
	rivalTaints = "OpenShift's descheduler operator manages them"
	noLoad      = "no Prometheus was named or found; give --prometheus-url"
)

type objectSource interface {
	Objects(ctx context.Context) (objects cluster.Objects, warnings []string, err error)
}

// Site is one cluster, running or saved.
type Site struct {
	// Namespace holds the history and the lease. Its pods are never evicted.
	Namespace string
	objects   objectSource
	// api is nil for a saved cluster.
	api *api
}

type api struct {
	source.Clients
	*source.Live
	config *rest.Config
}

// Connect returns the site at an API server. It does not contact the server.
func Connect(config *rest.Config) (*Site, error) {
	clients, err := source.NewClients(config)
	if err != nil {
		return nil, err
	}
	reader := source.NewLive(clients)
	return &Site{Namespace: DefaultNamespace, objects: reader, api: &api{clients, reader, config}}, nil
}

// Saved returns the site in a snapshot's files, or on stdin if path is "-".
func Saved(path string, stdin io.Reader) *Site {
	return &Site{Namespace: DefaultNamespace, objects: source.NewFiles(path, stdin)}
}

// Policy returns the cluster's own config: its KubeDescheduler, or nothing.
func (s *Site) Policy(ctx context.Context) ([]policy.File, error) {
	if s.api == nil {
		return nil, nil
	}
	file, found, err := s.api.KubeDescheduler(ctx)
	if !found {
		return nil, err
	}
	return []policy.File{file}, nil
}

// Session is a cycle wired to a site. It can only preview, until Arm is called.
type Session struct {
	*cycle.Cycle
	site  *Site
	rival source.Rival
	// standing warnings hold for the whole session, and recent ones for the latest reading.
	standing, recent []string
}

// Open wires a cycle to the site. The warnings are passed on to every plan.
func (s *Site) Open(ctx context.Context, p policy.Policy, prometheus *Prometheus, warnings []string) (*Session, error) {
	session := &Session{site: s, standing: slices.Clone(warnings)}
	session.Cycle = cycle.New(cycle.World{Cluster: session, Clock: cycle.WallClock{}}, p)
	session.Namespace = s.Namespace
	if s.api != nil {
		session.History = history.New(s.api.Kube.CoreV1().ConfigMaps(s.Namespace))
	}
	session.Warnings = func() []string { return slices.Concat(session.standing, session.recent) }
	if err := session.lookForRival(ctx); err != nil {
		return nil, err
	}
	switch load, err := prometheus.source(ctx, s.api); {
	case err != nil:
		session.warn(err.Error())
	case load != nil:
		session.Load, session.LoadRequired = load, prometheus.named != nil
	case p.Goals.Load != nil:
		session.warn(noLoad)
	}
	return session, nil
}

func (s *Session) warn(warning string) { s.standing = append(s.standing, warning) }

func (s *Session) lookForRival(ctx context.Context) (err error) {
	if s.site.api == nil {
		return nil
	}
	if s.rival, err = s.site.api.Rival(ctx); err != nil {
		return err
	}
	if s.rival.Evicting {
		s.warn(rivalEvicts)
	}
	if s.rival.Tainting {
		s.TaintsTaken = rivalTaints
	}
	return nil
}

// Objects implements cycle.Cluster.
func (s *Session) Objects(ctx context.Context) (objects cluster.Objects, err error) {
	objects, s.recent, err = s.site.objects.Objects(ctx)
	return objects, err
}

// Arm lets the session change the cluster, unless another balancer is at work there.
// Call release when done; it cancels no move.
func (s *Session) Arm() (release func(), err error) {
	api := s.site.api
	switch {
	case api == nil:
		return nil, errors.New("a snapshot cannot be acted on")
	case s.rival.Evicting:
		return nil, errors.New("nothing was changed: " + rivalEvicts)
	}
	m := newMover(migrator.New(api.Kube, api.Virt, migrator.Options{}))
	s.Mover, s.Tainter = m, tainter{softtaint.New(api.Kube.CoreV1().Nodes())}
	return m.close, nil
}
