package e2e

import (
	"context"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

const cleanupNamespace = "balancer-state"

// runCleanup expects an exit code, and each of the phrases in the output.
func (r *rig) runCleanup(exitCode int, args string, phrases ...string) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), runLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, binary, strings.Fields("cleanup "+args)...)
	cmd.Env = append(r.Env(), "HOME="+r.Dir, "POD_NAMESPACE="+cleanupNamespace)
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != exitCode || slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(string(out), p) }) {
		r.t.Fatalf("cleanup %s: want exit code %d and %q, got %v:\n%s", args, exitCode, phrases, err, out)
	}
}

// poseAsController makes a Deployment, and a lease that outlasts the test.
func (r *rig) poseAsController() {
	r.t.Helper()
	meta, labels := metav1.ObjectMeta{Name: "virt-rebalancer"}, map[string]string{"app": "balancer"}
	_, err := r.Kube.AppsV1().Deployments(cleanupNamespace).Create(r.t.Context(), &appsv1.Deployment{
		ObjectMeta: meta,
		Spec: appsv1.DeploymentSpec{Selector: &metav1.LabelSelector{MatchLabels: labels}, Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: labels},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "none"}}},
		}},
	}, metav1.CreateOptions{})
	must(r.t, err)
	_, err = r.Kube.CoordinationV1().Leases(cleanupNamespace).Create(r.t.Context(), &coordinationv1.Lease{
		ObjectMeta: meta,
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("leader"), LeaseDurationSeconds: new(int32(3600)), RenewTime: new(metav1.NowMicro())},
	}, metav1.CreateOptions{})
	must(r.t, err)
}

func TestCleanupRemovesAllThatWeMade(t *testing.T) {
	t.Parallel()
	r := newRig(t, busyPools(), frozen)
	ctx := t.Context()
	_, err := r.Kube.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: cleanupNamespace}}, metav1.CreateOptions{})
	must(t, err)
	wave := r.readOnly("plan").firstWave()
	if len(wave) < 3 {
		t.Fatalf("want three moves or more, got %+v", wave)
	}
	running, pending := wave[0], wave[1]
	r.KubeVirt.Inject(running.key(), kubevirt.HoldRunning)
	r.KubeVirt.Inject(pending.key(), kubevirt.HoldPending)
	r.start("rebalance", "--wait=false", "--keep-taints", "--state-namespace", cleanupNamespace).finish(0)
	sandbox.Await(t, "all but the held migrations to land", func() bool {
		return len(r.migrationsIn(virtv1.MigrationSucceeded)) == len(wave)-2 && len(r.migrationsIn(virtv1.MigrationRunning)) == 1
	})
	r.readOnly("plan", "--state-namespace", cleanupNamespace)
	migrations := r.Virt.VirtualMachineInstanceMigrations(wave[2].Namespace)
	r.KubeVirt.Inject(wave[2].key(), kubevirt.HoldPending)
	_, err = migrations.Create(ctx, &virtv1.VirtualMachineInstanceMigration{
		ObjectMeta: metav1.ObjectMeta{Name: "by-hand"}, Spec: virtv1.VirtualMachineInstanceMigrationSpec{VMIName: wave[2].Name},
	}, metav1.CreateOptions{})
	must(t, err)
	r.poseAsController()

	began := time.Now()
	r.runCleanup(1, "", "nothing was changed", "--stop-controller")
	r.runCleanup(0, "--dry-run --stop-controller virt-rebalancer", "Would remove the taint", "ConfigMap "+cleanupNamespace+"/virt-rebalancer-history",
		"Lease", "VirtualMachineInstanceMigration", "has to stop first")
	if writes := r.writes(began); len(writes) > 0 {
		t.Fatalf("a refusal or a dry run wrote: %v", writes)
	}

	r.runCleanup(1, "--stop-controller virt-rebalancer --timeout 3s", "still waiting for")
	scale, err := r.Kube.AppsV1().Deployments(cleanupNamespace).GetScale(ctx, "virt-rebalancer", metav1.GetOptions{})
	must(t, err)
	if scale.Spec.Replicas != 0 || len(r.taints()) == 0 {
		t.Fatalf("want no replica, and the taints on while the lease is held; got %d and %v", scale.Spec.Replicas, r.taints())
	}
	leases := r.Kube.CoordinationV1().Leases(cleanupNamespace)
	lease, err := leases.Get(ctx, "virt-rebalancer", metav1.GetOptions{})
	must(t, err)
	lease.Spec.HolderIdentity = nil
	_, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
	must(t, err)

	r.runCleanup(1, "--stop-controller virt-rebalancer --timeout 10s", "Removed Lease", "Removed ConfigMap", "(Running): the --timeout")
	r.KubeVirt.Release(running.key())
	r.runCleanup(0, "", "Removed VirtualMachineInstanceMigration")
	r.runCleanup(0, "", "Removed nothing.")

	left, err := r.Virt.VirtualMachineInstanceMigrations(metav1.NamespaceAll).List(ctx, metav1.ListOptions{})
	must(t, err)
	if len(left.Items) != 1 || left.Items[0].Name != "by-hand" || left.Items[0].DeletionTimestamp != nil {
		t.Errorf("want only the migration made by hand left, got %+v", left.Items)
	}
	r.checkTaintsGone()
	r.checkNoVMStopped()
	if diff := cmp.Diff([]string{running.To, pending.From}, []string{r.Placement()[running.key()], r.Placement()[pending.key()]}); diff != "" {
		t.Errorf("the hosts of the VM that was waited for and of the one that was cancelled (-want +got):\n%s", diff)
	}
}
