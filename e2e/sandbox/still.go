package sandbox

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt/model"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/prometheus"
)

// RecordedCPU is OpenShift's recording rule for a host's load, which a still sandbox holds too.
const RecordedCPU = "descheduler:combined_utilization_and_pressure:avg1m"

// StartStill starts a sandbox that can only be read, and in return is quick to fill and idle
// afterwards. No scheduler, controller or model runs. Prometheus holds load that wavers, from
// the past, which is an hour or more, until lasting from now. Of the Sandbox, use only the servers, Env and Stop.
func StartStill(ctx context.Context, cluster Cluster, past, lasting time.Duration) (*Sandbox, error) {
	dir, err := os.MkdirTemp("", "virt-rebalancer-sandbox-")
	if err != nil {
		return nil, err
	}
	s := &Sandbox{Dir: dir, stop: func() {}}
	if err := s.startStill(ctx, cluster, past, lasting); err != nil {
		return nil, errors.Join(fmt.Errorf("start the still sandbox: %w", err), s.Stop())
	}
	return s, nil
}

func (s *Sandbox) startStill(ctx context.Context, cluster Cluster, past, lasting time.Duration) (err error) {
	if s.Prometheus, err = prometheus.Start(ctx, s.Dir); err != nil {
		return err
	}
	if s.ControlPlane, err = controlplane.Start(ctx, s.Dir); err != nil {
		return err
	}
	if err := s.connect(); err != nil {
		return err
	}
	m, err := s.installKubeVirt(ctx)
	if err != nil {
		return err
	}
	content, err := render(cluster, m)
	if err != nil {
		return err
	}
	w := &stillWriter{controlPlane: s.ControlPlane, prometheus: s.Prometheus, kube: s.Kube, virt: s.Virt, creator: s.creator}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return w.storeObjects(ctx, content) })
	group.Go(func() error { return w.storeLoad(ctx, content, past, lasting) })
	return group.Wait()
}

// installKubeVirt leaves only the resources and the KubeVirt object.
func (s *Sandbox) installKubeVirt(ctx context.Context) (*model.Model, error) {
	objects, err := kubevirt.NewObjects(s.ControlPlane.Config(controlplane.KubeVirt), s.pods, s.nodes)
	if err != nil {
		return nil, err
	}
	m, err := model.New(kubevirt.V16, nil)
	if err != nil {
		return nil, err
	}
	if err := kubevirt.Install(ctx, objects, m, virtv1.KubeVirtConfiguration{}); err != nil {
		return nil, err
	}
	return m, kubevirt.PublishVersion(ctx, objects, kubevirt.V16)
}

// content is all that a still sandbox holds.
type content struct {
	nodes           []*corev1.Node
	vmis            []*virtv1.VirtualMachineInstance
	launchers, pods []*corev1.Pod
	hosts           map[string]*hostUse
}

func render(cluster Cluster, m *model.Model) (content, error) {
	c := content{hosts: map[string]*hostUse{}}
	born := metav1.NewTime(time.Now().Add(-2 * time.Hour))
	run := func(pod *corev1.Pod) *corev1.Pod {
		pod.UID, pod.CreationTimestamp = uuid.NewUUID(), born
		bulkUpPod(pod)
		host := c.hosts[pod.Spec.NodeName]
		host.pods[pod] = decode[Use](pod, useAnnotation)
		host.add(host.pods[pod])
		return pod
	}
	for i, host := range cluster.Hosts {
		node := host.node(i + 1)
		bulkUpNode(node)
		c.nodes = append(c.nodes, node)
		c.hosts[node.Name] = &hostUse{node: node, total: host.Background, pods: map[*corev1.Pod]Use{}}
	}
	for _, vm := range cluster.VMs {
		wanted := vm.vmi()
		owner := kubevirt.VirtualMachine(wanted)
		owner.UID = uuid.NewUUID()
		vmi := m.Instance(owner, vm.Host)
		vmi.UID, vmi.CreationTimestamp = uuid.NewUUID(), born
		launcher := m.FirstLauncher(vmi, nil)
		bulkUpVMI(vmi)
		vmi, err := kubevirt.Booted(vmi, wanted.Status)
		if err != nil {
			return c, err
		}
		c.hosts[vm.Host].vms = append(c.hosts[vm.Host].vms, vmi)
		c.vmis, c.launchers = append(c.vmis, vmi), append(c.launchers, run(launcher))
	}
	for _, d := range cluster.Deployments {
		set := d.replicaSet()
		set.UID = uuid.NewUUID()
		for i, host := range d.Hosts {
			template := set.Spec.Template.DeepCopy()
			pod := &corev1.Pod{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
			pod.Namespace, pod.Name, pod.Spec.NodeName = set.Namespace, podName(set.Name, i), host
			pod.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(set, appsv1.SchemeGroupVersion.WithKind("ReplicaSet"))}
			c.pods = append(c.pods, run(pod))
		}
	}
	return c, nil
}

// podName ends in five characters that compress as badly as a real pod's.
func podName(set string, i int) string {
	return fmt.Sprintf("%s-%d%.4s", set, i, strings.ToLower(base32.StdEncoding.EncodeToString(new(sha256.Sum256(fmt.Append(nil, set, i)))[:])))
}
