package sandbox_test

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

// rig is a sandbox as one test sees it.
type rig struct {
	*sandbox.Sandbox
	t *testing.T
}

func (r rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r rig) boot(vm sandbox.VM) sandbox.VM {
	r.t.Helper()
	r.must(r.Add(r.t.Context(), sandbox.Cluster{VMs: []sandbox.VM{vm}}))
	return vm
}

func (r rig) request(vm sandbox.VM, to string) (*virtv1.VirtualMachineInstanceMigration, error) {
	return r.Virt.VirtualMachineInstanceMigrations(vm.Key().Namespace).Create(r.t.Context(), &virtv1.VirtualMachineInstanceMigration{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "move-", Annotations: map[string]string{"kubevirt.io/migrationUnschedulablePodTimeoutSeconds": "1"}},
		Spec:       virtv1.VirtualMachineInstanceMigrationSpec{VMIName: vm.Name, AddedNodeSelector: map[string]string{corev1.LabelHostname: to}},
	}, metav1.CreateOptions{})
}

func (r rig) migrate(vm sandbox.VM, to string) string {
	r.t.Helper()
	migration, err := r.request(vm, to)
	r.must(err)
	return migration.Name
}

func (r rig) reaches(name string, phase virtv1.VirtualMachineInstanceMigrationPhase) (record kubevirt.Migration) {
	r.t.Helper()
	sandbox.Await(r.t, name+" to be "+string(phase), func() bool {
		for _, m := range r.KubeVirt.Migrations() {
			if m.Name == name {
				record = m
			}
		}
		return record.Phase == phase || !record.Ended.IsZero()
	})
	if record.Phase != phase {
		r.t.Fatalf("want %s, got %+v", phase, record)
	}
	return record
}

func (r rig) launchers(vm sandbox.VM, phase corev1.PodPhase) []*corev1.Pod {
	return slices.DeleteFunc(r.Pods(), func(pod *corev1.Pod) bool {
		return pod.Annotations[virtv1.DomainAnnotation] != vm.Name || pod.Status.Phase != phase
	})
}

func (r rig) evict(pod *corev1.Pod) error {
	return r.Kube.CoreV1().Pods(pod.Namespace).EvictV1(r.t.Context(), &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}})
}

func (r rig) stopped(vm sandbox.VM) bool {
	return slices.ContainsFunc(r.KubeVirt.Stopped(), func(s kubevirt.Stop) bool { return s.VM == vm.Key() })
}

func TestKubeVirt(t *testing.T) {
	hosts := append(sandbox.Hosts(3), sandbox.Host{Name: "amd", CPU: sandbox.CPU{Vendor: "AMD", Model: "EPYC"}})
	sb := sandbox.New(t, sandbox.Cluster{Hosts: hosts}, sandbox.Options{})
	for _, story := range []struct {
		name string
		tell func(rig)
	}{
		{"pinned migrations land", pinnedMigrationsLand},
		{"the scheduler refuses another CPU", anotherCPUIsRefused},
		{"a failure leaves the VM in place", failureLeavesTheVM},
		{"limits hold and cancelling works", limitsAndCancelling},
		{"a quota holds a migration", quotaHolds},
		{"evictions", evictions},
		{"the API server restarts", apiServerRestarts},
	} {
		t.Run(story.name, func(t *testing.T) { story.tell(rig{sb, t}) })
	}
}

func pinnedMigrationsLand(r rig) {
	vm := r.boot(sandbox.VM{Name: "mover", Host: "host-01"})
	for _, to := range []string{"host-03", "host-02"} {
		if got := r.reaches(r.migrate(vm, to), virtv1.MigrationSucceeded); got.To != to || got.Asked != to {
			r.t.Errorf("asked for %s, got %+v", to, got)
		}
	}
	sandbox.Await(r.t, "two Completed source pods", func() bool {
		return len(r.launchers(vm, corev1.PodSucceeded)) == 2 && r.Placement()[vm.Key()] == "host-02"
	})
	selector := r.launchers(vm, corev1.PodRunning)[0].Spec.NodeSelector
	if selector[corev1.LabelHostname] != "host-02" || selector[kubevirt.MigrationModelLabel+"Skylake-Server"] != "true" || r.stopped(vm) {
		r.t.Errorf("selector %v, stopped %v", selector, r.KubeVirt.Stopped())
	}
}

func anotherCPUIsRefused(r rig) {
	vm := r.boot(sandbox.VM{Name: "intel", Host: "host-01"})
	if got := r.reaches(r.migrate(vm, "amd"), virtv1.MigrationFailed); !got.Unschedulable {
		r.t.Errorf("got %+v", got)
	}
}

func failureLeavesTheVM(r rig) {
	vm := r.boot(sandbox.VM{Name: "unlucky", Host: "host-01"})
	r.KubeVirt.Inject(vm.Key(), kubevirt.Fail)
	r.reaches(r.migrate(vm, "host-02"), virtv1.MigrationFailed)
	vmi, err := r.Virt.VirtualMachineInstances("default").Get(r.t.Context(), vm.Name, metav1.GetOptions{})
	r.must(err)
	if state := vmi.Status.MigrationState; !state.Completed || !state.Failed || vmi.Status.NodeName != "host-01" || r.stopped(vm) {
		r.t.Errorf("got %+v", vmi.Status)
	}
}

func limitsAndCancelling(r rig) {
	var vms []sandbox.VM
	var names []string
	for _, name := range []string{"first", "second", "third"} {
		vm := r.boot(sandbox.VM{Name: name, Host: "host-01"})
		r.KubeVirt.Inject(vm.Key(), kubevirt.HoldRunning)
		vms, names = append(vms, vm), append(names, r.migrate(vm, "host-02"))
	}
	r.reaches(names[1], virtv1.MigrationRunning)
	r.reaches(names[2], virtv1.MigrationPending)
	if peaks := r.KubeVirt.Peaks(); peaks.Active.Source != 2 || peaks.Unfinished.Source != 3 {
		r.t.Errorf("got %+v", peaks)
	}
	if _, err := r.request(vms[0], "host-03"); !apierrors.IsBadRequest(err) || !strings.Contains(err.Error(), "in-flight migration detected") {
		r.t.Errorf("a second migration of one VM: got %v", err)
	}
	for _, c := range []struct {
		name    string
		aborted bool
	}{{names[2], false}, {names[1], true}} {
		r.must(r.Virt.VirtualMachineInstanceMigrations("default").Delete(r.t.Context(), c.name, metav1.DeleteOptions{}))
		if got := r.reaches(c.name, virtv1.MigrationFailed); !got.Cancelled || got.Aborted != c.aborted {
			r.t.Errorf("got %+v", got)
		}
	}
	r.KubeVirt.Release(vms[0].Key())
	r.reaches(names[0], virtv1.MigrationSucceeded)
}

func quotaHolds(r rig) {
	ctx, vm := r.t.Context(), r.boot(sandbox.VM{Namespace: "tight", Name: "tenant", Host: "host-01"})
	quota := &corev1.ResourceQuota{ObjectMeta: metav1.ObjectMeta{Name: "one"}, Spec: corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{"pods": resource.MustParse("1")}}}
	quotas := r.Kube.CoreV1().ResourceQuotas("tight")
	_, err := quotas.Create(ctx, quota, metav1.CreateOptions{})
	r.must(err)
	sandbox.Await(r.t, "the quota to count", func() bool {
		got, err := quotas.Get(ctx, "one", metav1.GetOptions{})
		return err == nil && len(got.Status.Used) > 0
	})
	name := r.migrate(vm, "host-02")
	sandbox.Await(r.t, "the quota condition", func() bool {
		got, err := r.Virt.VirtualMachineInstanceMigrations("tight").Get(ctx, name, metav1.GetOptions{})
		return err == nil && len(got.Status.Conditions) == 1 && got.Status.Conditions[0].Type == virtv1.VirtualMachineInstanceMigrationRejectedByResourceQuota
	})
	r.must(quotas.Delete(ctx, "one", metav1.DeleteOptions{}))
	r.reaches(name, virtv1.MigrationSucceeded)
}

func evictions(r rig) {
	plain := r.boot(sandbox.VM{Name: "plain", Host: "host-01"})
	r.must(r.evict(r.launchers(plain, corev1.PodRunning)[0]))
	worker := r.boot(sandbox.NodePool{Cluster: "blue", Hosts: []string{"host-01"}}.VMs()[0])
	live := r.boot(sandbox.VM{Name: "live", Host: "host-01", Eviction: virtv1.EvictionStrategyLiveMigrate})
	for _, vm := range []sandbox.VM{worker, live} {
		if err := r.evict(r.launchers(vm, corev1.PodRunning)[0]); !apierrors.IsTooManyRequests(err) {
			r.t.Errorf("evict %s: want 429, got %v", vm.Name, err)
		}
	}
	sandbox.Await(r.t, "two VMs to stop and one to move", func() bool {
		return r.stopped(plain) && r.stopped(worker) && r.Placement()[live.Key()] != "host-01"
	})
	if got := r.KubeVirt.Stopped(); len(got) != 2 {
		r.t.Errorf("stopped: %v", got)
	}
}

func apiServerRestarts(r rig) {
	vm := r.boot(sandbox.VM{Name: "patient", Host: "host-01"})
	r.KubeVirt.Inject(vm.Key(), kubevirt.HoldRunning)
	name := r.migrate(vm, "host-02")
	r.reaches(name, virtv1.MigrationRunning)
	r.must(r.ControlPlane.RestartAPIServer(r.t.Context()))
	r.KubeVirt.Release(vm.Key())
	r.reaches(name, virtv1.MigrationSucceeded)
}

func TestKubeVirt15DropsTheSelector(t *testing.T) {
	vm := sandbox.VM{Name: "old", Host: "host-01"}
	cluster := sandbox.Cluster{Hosts: sandbox.Hosts(2), VMs: []sandbox.VM{vm}}
	r := rig{sandbox.New(t, cluster, sandbox.Options{KubeVirt: kubevirt.Options{Version: kubevirt.V15}}), t}
	if got := r.reaches(r.migrate(vm, "nowhere"), virtv1.MigrationSucceeded); got.Asked != "" || got.To != "host-02" {
		t.Errorf("got %+v", got)
	}
}
