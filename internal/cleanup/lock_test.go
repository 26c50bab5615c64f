package cleanup

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	kubetesting "k8s.io/client-go/testing"
	clocktesting "k8s.io/utils/clock/testing"
	virtfake "kubevirt.io/client-go/kubevirt/fake"

	"github.com/virt-rebalancer/virt-rebalancer/internal/lock"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source/kube"
)

func heldLease(namespace, name string, renewed time.Time) *coordinationv1.Lease {
	return &coordinationv1.Lease{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, ResourceVersion: "1"},
		Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("holder"), LeaseDurationSeconds: new(int32(15)), RenewTime: new(metav1.NewMicroTime(renewed))},
	}
}

func clientsWith(lease *coordinationv1.Lease) kube.Clients {
	return kube.Clients{Kube: fake.NewSimpleClientset(lease), Virt: virtfake.NewSimpleClientset(), Dynamic: dynamicClient()}
}

func TestOnlyAnAbandonedLockIsRemoved(t *testing.T) {
	for _, name := range []string{lock.Name, lock.Maintenance} {
		for _, alive := range []bool{false, true} {
			synctest.Test(t, func(t *testing.T) {
				lease := heldLease(lock.Namespace, name, time.Now())
				clients := clientsWith(lease)
				leases := clients.Kube.CoordinationV1().Leases(lock.Namespace)
				result, err := Run(t.Context(), clients, "state", Options{Waiting: func(string) {
					if alive {
						lease.ResourceVersion = "2"
						_, _ = leases.Update(t.Context(), lease, metav1.UpdateOptions{})
					}
				}})
				_, gone := leases.Get(t.Context(), name, metav1.GetOptions{})
				if err != nil || (gone == nil) != alive || (len(result.Removed) == 0) != alive {
					t.Errorf("%s, with its holder alive %t: got %+v and %v, and the Lease %v", name, alive, result, err, gone)
				}
			})
		}
	}
}

func TestOnlyTheRightToTheLockOnMovesIsMissed(t *testing.T) {
	for name, warnings := range map[string]int{lock.Name: 1, lock.Maintenance: 0} {
		clients := clientsWith(heldLease(lock.Namespace, name, time.Time{}))
		clients.Kube.(*fake.Clientset).PrependReactor("get", "leases", func(action kubetesting.Action) (bool, runtime.Object, error) {
			return action.(kubetesting.GetAction).GetName() == name, nil, apierrors.NewForbidden(coordinationv1.Resource("leases"), name, errors.New("no role"))
		})
		if result, err := Run(t.Context(), clients, "state", Options{}); err != nil || len(result.Warnings) != warnings || len(result.Removed) > 0 {
			t.Errorf("without the right to %s, got %+v and %v", name, result, err)
		}
	}
}

func TestAClockThatIsAheadDoesNotHideTheController(t *testing.T) {
	serverNow := time.Now().Add(-20 * time.Second)
	clients := clientsWith(heldLease("state", kube.LeaseName, serverNow))
	clients.Clock = clocktesting.NewFakeClock(serverNow)
	if _, err := Run(t.Context(), clients, "state", Options{}); err == nil || !strings.Contains(err.Error(), "nothing was changed") {
		t.Errorf("got %v", err)
	}
}
