package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

const parallelWrites = 16

// Cluster is what a sandbox holds. Starting pods are bound to their hosts without asking the
// scheduler, so they may break their own rules. Namespaces are made as needed; those named
// clusters-* are labelled as hosted control planes.
type Cluster struct {
	Hosts       []Host
	VMs         []VM
	Deployments []Deployment
	// Priorities are the values of priority classes, by name.
	Priorities map[string]int32
}

// Add puts more into the cluster, and returns once it runs or the scheduler has refused it. What is
// added has no past in Prometheus until Metrics.Settle.
func (s *Sandbox) Add(ctx context.Context, c Cluster) error {
	if len(c.VMs) > 0 && s.KubeVirt == nil {
		return errors.New("a sandbox with NoKubeVirt cannot hold VMs")
	}
	if err := s.creator.addHosts(ctx, c.Hosts); err != nil {
		return err
	}
	for name, value := range c.Priorities {
		class := &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Value: value}
		if _, err := s.Kube.SchedulingV1().PriorityClasses().Create(ctx, class, metav1.CreateOptions{}); err != nil {
			return err
		}
	}
	namespaces := sets.New[string]()
	for _, vm := range c.VMs {
		namespaces.Insert(vm.Key().Namespace)
	}
	for _, d := range c.Deployments {
		namespaces.Insert(d.Key().Namespace)
	}
	if err := inParallel(ctx, sets.List(namespaces), s.creator.addNamespace); err != nil {
		return err
	}
	if err := inParallel(ctx, c.VMs, s.addVM); err != nil {
		return err
	}
	return inParallel(ctx, c.Deployments, s.creator.addDeployment)
}

func (s *Sandbox) addVM(ctx context.Context, vm VM) error {
	if vm.Host != "" && !s.creator.hasHost(vm.Host) {
		return fmt.Errorf("VM %s: there is no host %q", vm.Key(), vm.Host)
	}
	return s.KubeVirt.Boot(ctx, vm.vmi())
}

// AddQuota gives a namespace a ResourceQuota of the same name, and returns once that has counted
// what is in use.
func (s *Sandbox) AddQuota(ctx context.Context, namespace string, hard corev1.ResourceList) error {
	quotas := s.Kube.CoreV1().ResourceQuotas(namespace)
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: namespace}, Spec: corev1.ResourceQuotaSpec{Hard: hard}}
	if _, err := quotas.Create(ctx, quota, metav1.CreateOptions{}); err != nil {
		return err
	}
	return reconcile.Await(ctx, "the quota of "+namespace, func(ctx context.Context) (bool, error) {
		got, err := quotas.Get(ctx, namespace, metav1.GetOptions{})
		return err == nil && len(got.Status.Used) == len(hard), err
	})
}

// RemoveHost deletes a node and its pods, as the loss of a machine does in the end. Its VMs are
// deleted too, and do not count as stopped.
func (s *Sandbox) RemoveHost(ctx context.Context, name string) error {
	lost := slices.DeleteFunc(s.runningVMIs(), func(vmi *virtv1.VirtualMachineInstance) bool { return vmi.Status.NodeName != name })
	err := inParallel(ctx, lost, func(ctx context.Context, vmi *virtv1.VirtualMachineInstance) error {
		return s.KubeVirt.Delete(ctx, reconcile.Key(vmi))
	})
	if err != nil {
		return err
	}
	if err := s.Kube.CoreV1().Nodes().Delete(ctx, name, metav1.DeleteOptions{}); err != nil {
		return err
	}
	return inParallel(ctx, s.Pods(), func(ctx context.Context, pod *corev1.Pod) error {
		if pod.Spec.NodeName != name {
			return nil
		}
		if err := s.Kube.CoreV1().Pods(pod.Namespace).Delete(ctx, pod.Name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	})
}

// Placement returns the host of every running VM. Like Pods, Nodes and Load it reads a watch,
// which is a moment behind the API server.
func (s *Sandbox) Placement() map[types.NamespacedName]string {
	hosts := map[types.NamespacedName]string{}
	for _, vmi := range s.runningVMIs() {
		hosts[reconcile.Key(vmi)] = vmi.Status.NodeName
	}
	return hosts
}

// Pods returns all pods, launchers included. They must not be changed.
func (s *Sandbox) Pods() []*corev1.Pod { return s.pods.List() }

// Nodes returns all nodes. They must not be changed.
func (s *Sandbox) Nodes() []*corev1.Node { return s.nodes.List() }

func inParallel[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelWrites)
	for _, item := range items {
		group.Go(func() error { return do(ctx, item) })
	}
	return group.Wait()
}
