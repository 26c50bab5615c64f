package e2e

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
	"github.com/virt-rebalancer/virt-rebalancer/internal/lock"
)

func TestTheLockNeedsOnlyTheChartsRole(t *testing.T) {
	t.Parallel()
	sb, ctx := sandbox.New(t, sandbox.Cluster{Hosts: []sandbox.Host{{Name: "a"}}}, sandbox.Options{}), t.Context()
	client := kubernetes.NewForConfigOrDie(sb.ControlPlane.Config(controlplane.Nobody)).CoordinationV1()
	leases := client.Leases(lock.Namespace)
	if _, _, err := lock.New(client).Acquire(ctx, nil); !errors.Is(err, lock.ErrForbidden) {
		t.Fatalf("without the right, got %v", err)
	}
	grantTheLock(t, sb, controlplane.Nobody)
	sandbox.Await(t, "the role to hold", func() bool {
		_, err := leases.Get(ctx, lock.Name, metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
	if _, err := leases.Update(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: "other"}}, metav1.UpdateOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("creating another Lease gave %v", err)
	}

	var inside atomic.Int32
	var all sync.WaitGroup
	for range 12 {
		all.Go(func() {
			held, release, err := lock.New(client).Acquire(ctx, nil)
			if err != nil {
				t.Error(err)
				return
			}
			defer release()
			defer inside.Add(-1)
			holders := inside.Add(1)
			if _, err := leases.Get(held, lock.Name, metav1.GetOptions{}); err != nil || holders > 1 {
				t.Errorf("%d hold the lock (%v)", holders, err)
			}
		})
	}
	all.Wait()
	if _, err := leases.Get(ctx, lock.Name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("the Lease is left (%v)", err)
	}

	var created atomic.Int32
	for range 12 {
		all.Go(func() {
			if _, err := leases.Update(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: lock.Name}}, metav1.UpdateOptions{}); err == nil {
				created.Add(1)
			}
		})
	}
	if all.Wait(); created.Load() != 1 {
		t.Errorf("%d PUTs without a version succeeded, want one", created.Load())
	}
}

func grantTheLock(t *testing.T, sb *sandbox.Sandbox, user controlplane.User) {
	t.Helper()
	manifests, err := os.ReadFile("../deploy/base/manifests.yaml")
	must(t, err)
	for _, role := range decodeManifests[rbacv1.Role](t, string(manifests)) {
		if role.Kind == "Role" && role.Namespace == lock.Namespace {
			_, err = sb.Kube.RbacV1().Roles(lock.Namespace).Create(t.Context(), &role, metav1.CreateOptions{})
			must(t, err)
		}
	}
	_, err = sb.Kube.RbacV1().RoleBindings(lock.Namespace).Create(t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: lock.Name},
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: lock.Name},
		Subjects:   []rbacv1.Subject{{Kind: "User", Name: string(user)}},
	}, metav1.CreateOptions{})
	must(t, err)
}

func TestALeaseIsJudgedByTheServersOwnStamp(t *testing.T) {
	t.Parallel()
	sb := sandbox.New(t, sandbox.Cluster{Hosts: []sandbox.Host{{Name: "a"}}}, sandbox.Options{})
	lease := &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Name: "behind"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("leader"), LeaseDurationSeconds: new(int32(1))},
	}
	renew := func() {
		var err error
		lease.Spec.RenewTime = new(metav1.NewMicroTime(time.Now().Add(-time.Hour)))
		sent := time.Now()
		lease, err = sb.Kube.CoordinationV1().Leases(lock.Namespace).Update(t.Context(), lease, metav1.UpdateOptions{})
		must(t, err)
		if lock.Holder(lease, sent) != "leader" {
			t.Fatalf("a Lease that was just renewed has run out: %v", lease)
		}
	}
	renew()
	sandbox.Await(t, "the Lease to run out", func() bool { return lock.Holder(lease, time.Now()) == "" })
	renew()
}
