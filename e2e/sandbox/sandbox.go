// Package sandbox is a cluster for end-to-end tests, all on loopback. etcd, the API server, the
// scheduler, the controller manager and Prometheus are real, and so are virt-api and
// virt-controller where KUBEVIRT_DIR holds them. The rest of KubeVirt, the kubelet and the load
// are models, which share no code with the program that they judge.
//
//	sb := sandbox.New(t, sandbox.HotHosts(1), sandbox.Options{})
//	cmd := exec.Command(binary, "rebalance")
//	cmd.Env = sb.Env()
//	...
//	sb.KubeVirt.Stopped()                        // VMs lost
//	sb.KubeVirt.Migrations()                     // what moved where
//	sb.Load.Hosts()                              // each host's true load
//	sb.ControlPlane.Audit(controlplane.Program)  // what the program asked for
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	virtclient "kubevirt.io/client-go/kubevirt"
	virtclientv1 "kubevirt.io/client-go/kubevirt/typed/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/program"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/prometheus"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// Options vary a sandbox. The zero value is a healthy cluster with KubeVirt 1.6.
type Options struct {
	NoKubeVirt bool
	KubeVirt   kubevirt.Options
	Metrics    MetricsOptions
	// Logf hears of passing trouble in the models. New sends it to the test's log.
	Logf func(format string, args ...any)
}

// Sandbox is a running cluster.
type Sandbox struct {
	// Dir holds each program's data and log, until Stop.
	Dir string

	ControlPlane *controlplane.ControlPlane
	Prometheus   *prometheus.Server
	KubeVirt     *kubevirt.KubeVirt // nil with Options.NoKubeVirt
	Load         *Load
	Metrics      *Metrics
	Taints       *TaintLog

	// Kube and Virt act as controlplane.Harness.
	Kube kubernetes.Interface
	Virt virtclientv1.KubevirtV1Interface

	pods    reconcile.Store[*corev1.Pod]
	nodes   reconcile.Store[*corev1.Node]
	creator *creator
	stop    context.CancelFunc
	running sync.WaitGroup
}

// New starts a sandbox that ends with the test. Without the programs it skips the test, or
// fails it where CI is set. It honours KUBEVIRT_DIR, and then skips a test that sets a version.
func New(t testing.TB, cluster Cluster, options Options) *Sandbox {
	t.Helper()
	program.Require(t, slices.Concat(controlplane.Programs, []string{"prometheus"})...)
	options.useKubeVirtDir(t)
	if options.Logf == nil {
		options.Logf = t.Logf
	}
	s, err := Start(t.Context(), cluster, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Stop(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// Start starts a sandbox, and returns once the cluster's content runs and Prometheus holds its
// past. The context bounds only the start; the sandbox runs until Stop.
func Start(ctx context.Context, cluster Cluster, options Options) (*Sandbox, error) {
	if options.Logf == nil {
		options.Logf = func(string, ...any) {}
	}
	dir, err := os.MkdirTemp("", "virt-rebalancer-sandbox-")
	if err != nil {
		return nil, err
	}
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	s := &Sandbox{Dir: dir, stop: stop}
	if err := s.start(ctx, life, cluster, options); err != nil {
		return nil, errors.Join(fmt.Errorf("start the sandbox: %w", err), s.Stop())
	}
	return s, nil
}

func (s *Sandbox) start(ctx, life context.Context, cluster Cluster, options Options) error {
	backend, err := chooseBackend(options, s.Dir)
	if err != nil {
		return err
	}
	if s.Prometheus, err = prometheus.Start(ctx, s.Dir); err != nil {
		return err
	}
	if s.ControlPlane, err = controlplane.Start(ctx, s.Dir); err != nil {
		return err
	}
	if err := s.connect(); err != nil {
		return err
	}
	if err := s.startModels(ctx, life, backend(s.ControlPlane), options); err != nil {
		return err
	}
	if err := s.ControlPlane.StartControllers(); err != nil {
		return err
	}
	if err := s.Add(ctx, cluster); err != nil {
		return err
	}
	s.Load = &Load{sandbox: s}
	s.Metrics = newMetrics(s.Load, s.Prometheus, options.Metrics)
	if err := s.Metrics.backfill(ctx); err != nil {
		return err
	}
	s.running.Go(func() { s.Metrics.run(life, options.Logf) })
	return nil
}

func (s *Sandbox) connect() (err error) {
	config := s.ControlPlane.Config(controlplane.Harness)
	if s.Kube, err = kubernetes.NewForConfig(config); err != nil {
		return err
	}
	virt, err := virtclient.NewForConfig(config)
	if err != nil {
		return err
	}
	s.Virt = virt.KubevirtV1()
	s.pods = reconcile.NewStore(s.Kube.CoreV1().RESTClient(), "pods", &corev1.Pod{})
	s.nodes = reconcile.NewStore(s.Kube.CoreV1().RESTClient(), "nodes", &corev1.Node{})
	s.creator = &creator{kube: s.Kube, pods: s.pods, nodes: s.nodes}
	s.Taints, err = newTaintLog(s.nodes)
	return err
}

func (s *Sandbox) startModels(ctx, life context.Context, backend kubevirt.Backend, options Options) error {
	objects, err := kubevirt.NewObjects(s.ControlPlane.Config(controlplane.KubeVirt), s.pods, s.nodes)
	if err != nil {
		return err
	}
	go s.pods.RunWithContext(life)
	go s.nodes.RunWithContext(life)
	delays := func(*corev1.Pod) bool { return false }
	if !options.NoKubeVirt {
		if s.KubeVirt, err = kubevirt.Start(ctx, objects, backend, options.KubeVirt, options.Logf); err != nil {
			return err
		}
		delays = s.KubeVirt.Delays
	}
	kubelet, err := newKubelet(s.ControlPlane.Config(controlplane.Kubelet), s.pods, delays)
	if err != nil {
		return err
	}
	s.running.Go(func() { kubelet.queue.Run(life, kubelet.sync, func(err error) { options.Logf("kubelet: %v", err) }) })
	return nil
}

// Stop ends every process and removes Dir.
func (s *Sandbox) Stop() error {
	s.stop()
	s.running.Wait()
	if s.KubeVirt != nil {
		s.KubeVirt.Stop()
	}
	if s.ControlPlane != nil {
		s.ControlPlane.Stop()
	}
	if s.Prometheus != nil {
		s.Prometheus.Stop()
	}
	return os.RemoveAll(s.Dir)
}

// Env is the environment that points the program under test at the sandbox, as
// controlplane.Program.
func (s *Sandbox) Env() []string {
	return []string{"KUBECONFIG=" + s.ControlPlane.Kubeconfig(controlplane.Program), "PROMETHEUS_URL=" + s.Prometheus.URL()}
}

// Await fails the test unless the condition comes true within two minutes.
func Await(t testing.TB, what string, condition func() bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	if err := reconcile.Await(ctx, what, func(context.Context) (bool, error) { return condition(), nil }); err != nil {
		t.Fatal(err)
	}
}
