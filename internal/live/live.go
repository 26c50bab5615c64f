// Package live connects a cycle to the outside: an API server or a snapshot's
// files, and Prometheus. Making a cycle only reads.
package live

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"

	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/history"
	"github.com/virt-rebalancer/virt-rebalancer/internal/lock"
	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/redact"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source/file"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source/kube"
	"github.com/virt-rebalancer/virt-rebalancer/migrator"
	"github.com/virt-rebalancer/virt-rebalancer/softtaint"
)

// DefaultNamespace is where the controller runs and state is kept, unless a Site says otherwise.
const DefaultNamespace = "virt-rebalancer"

const (
	deschedulerEvicts = "OpenShift's descheduler is evicting pods, and two balancers would fight: " +
		"set its KubeDescheduler's mode to Predictive, then run with --mode Automatic"
	deschedulerTaints   = "OpenShift's descheduler operator manages them"
	deschedulerMayEvict = "OpenShift's descheduler may be evicting pods, and two balancers would fight; " + kube.DeschedulerRight
	deschedulerMayTaint = "OpenShift's descheduler operator may manage them; " + kube.DeschedulerRight
	controllerActs      = "the virt-rebalancer controller (%s) is acting, and two balancers would fight: " +
		"leave the work to it, or first set its policy's managementState to Unmanaged"
	controllerTaints = "the virt-rebalancer controller manages them"
)

type objectSource interface {
	Objects(ctx context.Context) (objects object.Lists, warnings []string, err error)
}

// Site is one cluster, running or saved.
type Site struct {
	// Namespace holds the history and the lease. Its pods are never evicted.
	Namespace string
	// Name tells people which cluster it is. It holds no secret.
	Name    string
	objects objectSource
	// api is nil for a saved cluster.
	api *server
}

type server struct {
	kube.Clients
	*kube.Live
	config *rest.Config
}

// Connect returns the site at an API server. It does not contact the server.
func Connect(config *rest.Config) (*Site, error) {
	clients, err := kube.NewClients(config)
	if err != nil {
		return nil, err
	}
	reader := kube.NewLive(clients)
	return &Site{Namespace: DefaultNamespace, Name: clients.Host, objects: reader, api: &server{clients, reader, config}}, nil
}

// Saved returns the site in a snapshot's files, or on stdin if path is "-".
func Saved(path string, stdin io.Reader) *Site {
	name := "the snapshot " + redact.Text(path)
	if path == "-" {
		name = "a snapshot on standard input"
	}
	return &Site{Namespace: DefaultNamespace, Name: name, objects: file.NewFiles(path, stdin)}
}

// Policy returns the cluster's own config: its KubeDescheduler and its RebalancePolicy, as far as it has them.
func (s *Site) Policy(ctx context.Context) ([]config.File, error) {
	if s.api == nil {
		file, err := s.snapshot(ctx)
		if file == nil {
			return nil, err
		}
		return file.Policy()
	}
	var own kube.ClusterPolicy
	var err error
	if own.KubeDescheduler, err = s.KubeDescheduler(ctx); err != nil {
		return nil, err
	}
	if own.RebalancePolicy, err = s.RebalancePolicy(ctx); err != nil {
		return nil, err
	}
	return own.Files(), nil
}

// Clients returns the clients of a running cluster.
func (s *Site) Clients() kube.Clients { return s.api.Clients }

// KubeDescheduler returns a running cluster's KubeDescheduler, or nil.
func (s *Site) KubeDescheduler(ctx context.Context) (*unstructured.Unstructured, error) {
	return s.api.KubeDescheduler(ctx)
}

// RebalancePolicy returns a running cluster's RebalancePolicy, or nil.
func (s *Site) RebalancePolicy(ctx context.Context) (*unstructured.Unstructured, error) {
	return s.api.RebalancePolicy(ctx)
}

// Controller returns what a running cluster's controller says of itself.
func (s *Site) Controller(ctx context.Context) (kube.Controller, error) {
	return s.api.Controller(ctx, s.Namespace)
}

// Use is what a session is for. That decides which other balancers matter to it.
type Use int

const (
	// Reading minds no other balancer.
	Reading Use = iota
	// Balancing would fight with any, and so warns of them and does not act beside them.
	Balancing
	// Draining acts beside them, since none moves anything onto a cordoned node.
	Draining
	// Checking is Reading for the doctor, which has its own finding for a missing Prometheus.
	Checking
)

// Session is a cycle wired to a site. It can only preview, until Arm is called.
type Session struct {
	*cycle.Cycle
	Use Use

	site        *Site
	objects     objectSource
	descheduler kube.Descheduler
	load        loadChoice
	// armed is set in a one-shot run that may act. It looks for other balancers before every cycle.
	armed      bool
	controller kube.Controller
	// recent holds the warnings of the latest reading.
	recent []string
}

func (s *Site) newSession(objects objectSource) *Session {
	session := &Session{site: s, objects: objects}
	session.Cycle = cycle.New(cycle.World{Cluster: session, Clock: cycle.WallClock{}}, policy.Base())
	session.Namespace = s.Namespace
	if s.api != nil {
		session.History = history.New(s.api.Kube.CoreV1().ConfigMaps(s.Namespace))
		session.Clock = serverClock{clients: s.api.Clients}
	}
	session.Warnings = session.warnings
	return session
}

// ClusterName returns the site's.
func (s *Session) ClusterName() string { return s.site.Name }

func (s *Session) warnings() []string {
	all := slices.Clone(s.load.warnings)
	if s.load.missing && s.Use != Checking {
		all = append(all, noPrometheus)
	}
	if theirs := s.controller.Status; s.Use != Draining && theirs.Mode != "" && (!slices.Equal(theirs.Sources, s.Policy.Sources) || theirs.Mode != string(s.Policy.Mode)) {
		all = append(all, fmt.Sprintf("the controller may plan otherwise: its policy is from %s, in the mode %s", strings.Join(theirs.Sources, ", then "), theirs.Mode))
	}
	return slices.Concat(all, s.objections(), s.unconfirmed(), s.recent)
}

// Open wires a one-shot cycle to the site. The warnings are passed on to every plan.
func (s *Site) Open(ctx context.Context, p policy.Policy, prometheus *Prometheus, warnings []string) (*Session, error) {
	session := s.newSession(s.objects)
	switch file, err := s.snapshot(ctx); {
	case err != nil:
		return nil, err
	case file != nil:
		return session, session.resume(ctx, file, p, warnings)
	}
	if err := session.lookForBalancers(ctx); err != nil {
		return nil, err
	}
	session.Configure(ctx, p, prometheus, warnings)
	return session, nil
}

// Attend wires a controller's cycle to a running cluster: it reads from caches, and may act.
// The caller decides when, with Configure and LookForDescheduler. Call release when done; it cancels no move.
func (s *Site) Attend(ctx context.Context) (session *Session, watch *kube.Watch, release func()) {
	watch = s.api.Watch(ctx)
	session = s.newSession(watch)
	session.Use, session.KeepTaints = Balancing, true
	disarm := session.equip()
	return session, watch, func() { disarm(); watch.Stop() }
}

// Configure sets the policy and its warnings, and looks for a load source if there is none yet or the policy wants another.
func (s *Session) Configure(ctx context.Context, p policy.Policy, prometheus *Prometheus, warnings []string) {
	p.Warnings = warnings
	s.Policy = p
	if settings := loadSettingsOf(p); s.load.source == nil || !reflect.DeepEqual(s.load.settings, settings) {
		s.load = chooseLoad(ctx, settings, prometheus, s.site.api)
		s.Load, s.LoadRequired = s.load.source, s.load.named
	}
}

// LookForDescheduler sees what OpenShift's descheduler is doing, and leaves it the soft taints while it manages them.
func (s *Session) LookForDescheduler(ctx context.Context) (kube.Descheduler, error) {
	descheduler, err := s.site.api.Descheduler(ctx)
	if err != nil {
		return kube.Descheduler{}, err
	}
	s.descheduler, s.TaintsTaken = descheduler, ""
	if descheduler.Tainting {
		s.TaintsTaken = deschedulerTaints
	} else if descheduler.MayTaint {
		s.TaintsTaken = deschedulerMayTaint
	}
	return descheduler, nil
}

func (s *Session) lookForBalancers(ctx context.Context) (err error) {
	if s.site.api == nil {
		return nil
	}
	if _, err := s.LookForDescheduler(ctx); err != nil {
		return err
	}
	if s.controller, err = s.site.api.VisibleController(ctx, s.site.Namespace); s.controller.Acting() && s.armed {
		s.TaintsTaken = controllerTaints
	}
	return err
}

// objections name the other balancers that are at work.
func (s *Session) objections() (all []string) {
	if s.Use != Balancing {
		return nil
	}
	if s.descheduler.Evicting {
		all = append(all, deschedulerEvicts)
	}
	if s.controller.Acting() {
		all = append(all, fmt.Sprintf(controllerActs, s.controller.Identity))
	}
	return all
}

// unconfirmed names the balancers that may be at work unseen.
func (s *Session) unconfirmed() []string {
	if s.descheduler.MayEvict && s.Use == Balancing {
		return []string{deschedulerMayEvict}
	}
	return nil
}

// Objects implements cycle.Cluster.
func (s *Session) Objects(ctx context.Context) (objects object.Lists, err error) {
	if s.armed && s.Use == Balancing {
		if err := s.lookForBalancers(ctx); err != nil {
			return objects, err
		}
		if objections := s.objections(); len(objections) > 0 {
			return objects, errors.New("stopped: " + objections[0])
		}
	}
	objects, s.recent, err = s.objects.Objects(ctx)
	// A doubt comes after the reading, whose error names all else that the user may not see.
	if unconfirmed := s.unconfirmed(); err == nil && s.armed && len(unconfirmed) > 0 {
		return object.Lists{}, errors.New("stopped: " + unconfirmed[0])
	}
	return objects, err
}

// Arm lets the session change the cluster, unless another balancer is at work there.
// Call release when done; it cancels no move.
func (s *Session) Arm() (release func(), err error) {
	if s.site.api == nil {
		return nil, errors.New("a snapshot cannot be acted on")
	}
	if s.Use != Draining {
		s.Use = Balancing
	}
	if objections := s.objections(); len(objections) > 0 {
		return nil, errors.New("nothing was changed: " + objections[0])
	}
	s.armed = true
	return s.equip(), nil
}

func (s *Session) equip() (release func()) {
	api := s.site.api
	m := newMover(migrator.New(api.Kube, api.Virt, migrator.Options{Clock: api.Clock}))
	m.policy = &s.Policy
	s.Mover, s.Tainter = announcingMover{m, api.Kube.CoreV1()}, tainter{softtaint.New(api.Kube.CoreV1().Nodes())}
	s.Pauses = api.Live
	lease := lock.New(api.Kube.CoordinationV1())
	s.Nodes, s.Lock = nodeEditor{api.Kube.CoreV1().Nodes()}, movesLock{lease}
	return func() {
		m.close()
		lease.Tidy(context.Background())
	}
}
