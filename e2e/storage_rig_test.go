package e2e

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

const (
	longhornNamespace = "longhorn-system"
	rookNamespace     = "rook-ceph"
	operatorPoll      = 200 * time.Millisecond
	// managerLag is how long the operator takes to notice an uncordon.
	managerLag = 600 * time.Millisecond
)

func managerOf(host string) string { return "instance-manager-" + host }

// osds pins one Deployment to each host, under one budget that lets one of them be down.
func osds(hosts ...string) (all []sandbox.Deployment) {
	role := map[string]string{"role": "osd"}
	for i, host := range hosts {
		all = append(all, sandbox.Deployment{
			Namespace: rookNamespace, Name: fmt.Sprint("osd-", i), Hosts: []string{host}, Labels: role,
			Mutate: func(pod *corev1.PodTemplateSpec) {
				pod.Spec.NodeSelector = map[string]string{corev1.LabelHostname: host}
			},
		})
	}
	all[0].Budget = sandbox.MaxUnavailable(1)
	all[0].Budget.Selector = &metav1.LabelSelector{MatchLabels: role}
	return all
}

// putManager gives a host Longhorn's instance manager, under a budget that allows no eviction.
func (r *rig) putManager(ctx context.Context, host string) error {
	name := managerOf(host)
	meta := metav1.ObjectMeta{Namespace: longhornNamespace, Name: name, Labels: map[string]string{"longhorn.io/node": host}}
	budget := &policyv1.PodDisruptionBudget{ObjectMeta: meta, Spec: *sandbox.MinAvailable(1)}
	budget.Spec.Selector = &metav1.LabelSelector{MatchLabels: meta.Labels}
	if _, err := r.Kube.PolicyV1().PodDisruptionBudgets(longhornNamespace).Create(ctx, budget, metav1.CreateOptions{}); err != nil && !apierrors.IsAlreadyExists(err) {
		return err
	}
	pod := &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{NodeName: host, Containers: []corev1.Container{{Name: "manager", Image: "manager"}}}}
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "longhorn.io/v1beta2", Kind: "InstanceManager", Name: name, UID: "manager", Controller: new(true)}}
	_, err := r.Kube.CoreV1().Pods(longhornNamespace).Create(ctx, pod, metav1.CreateOptions{})
	return err
}

// addManagers returns once each budget has counted its pod.
func (r *rig) addManagers(hosts ...string) {
	r.t.Helper()
	ctx := r.t.Context()
	_, err := r.Kube.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: longhornNamespace}}, metav1.CreateOptions{})
	must(r.t, err)
	for _, host := range hosts {
		must(r.t, r.putManager(ctx, host))
	}
	sandbox.Await(r.t, "the managers' budgets", func() bool {
		budgets, err := r.Kube.PolicyV1().PodDisruptionBudgets(longhornNamespace).List(ctx, metav1.ListOptions{})
		must(r.t, err)
		return !slices.ContainsFunc(budgets.Items, func(b policyv1.PodDisruptionBudget) bool { return b.Status.CurrentHealthy == 0 })
	})
}

// longhorn is a small operator. It lifts a manager's budget once the host is cordoned and its VMs have
// left, and puts the budget and the manager back after the uncordon.
type longhorn struct {
	rig *rig
	// missed is since when each uncordoned host has had no manager.
	missed map[string]time.Time
	// mostDown are the most hosts that were cordoned or short of a storage pod at once. Read it after stop.
	mostDown []string
	stop     func()
}

func (r *rig) startLonghorn() *longhorn {
	r.t.Helper()
	r.addManagers(slices.Collect(maps.Keys(r.startLoads))...)
	ctx, cancel := context.WithCancel(r.t.Context())
	var running sync.WaitGroup
	l := &longhorn{rig: r, missed: map[string]time.Time{}, stop: func() { cancel(); running.Wait() }}
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(operatorPoll) {
			if err := l.sync(ctx); err != nil && ctx.Err() == nil {
				r.t.Errorf("the storage operator: %v", err)
			}
		}
	})
	r.t.Cleanup(l.stop)
	return l
}

// sync reads the nodes first. A host that was cordoned then cannot be back before the next
// sync, so two hosts that seem down together really were.
func (l *longhorn) sync(ctx context.Context) error {
	kube := l.rig.Kube
	nodes, err := kube.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	pods, err := kube.CoreV1().Pods("").List(ctx, metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"})
	if err != nil {
		return err
	}
	var down []string
	for _, node := range nodes.Items {
		host := node.Name
		manager := slices.IndexFunc(pods.Items, func(p corev1.Pod) bool { return p.Name == managerOf(host) })
		starting := slices.ContainsFunc(pods.Items, func(p corev1.Pod) bool {
			return p.Status.Phase == corev1.PodPending && (p.Name == managerOf(host) || p.Namespace == rookNamespace && p.Spec.NodeSelector[corev1.LabelHostname] == host)
		})
		if node.Spec.Unschedulable || manager < 0 || starting {
			down = append(down, host)
		}
		runsVMs := slices.ContainsFunc(pods.Items, func(p corev1.Pod) bool { return p.Spec.NodeName == host && kubevirt.IsLauncher(&p) })
		switch {
		case node.Spec.Unschedulable && !runsVMs && manager >= 0:
			err = kube.PolicyV1().PodDisruptionBudgets(longhornNamespace).Delete(ctx, managerOf(host), metav1.DeleteOptions{})
		case node.Spec.Unschedulable || manager >= 0:
			delete(l.missed, host)
		case l.missed[host].IsZero():
			l.missed[host] = time.Now()
		case time.Since(l.missed[host]) >= managerLag:
			err = l.rig.putManager(ctx, host)
		}
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
	}
	if len(down) > len(l.mostDown) {
		l.mostDown = down
	}
	return nil
}
