package cleanup

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"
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
	for _, alive := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			lease := heldLease(lock.Namespace, lock.Name, time.Now())
			clients := clientsWith(lease)
			leases := clients.Kube.CoordinationV1().Leases(lock.Namespace)
			result, err := Run(t.Context(), clients, "state", Options{Waiting: func(string) {
				if alive {
					lease.ResourceVersion = "2"
					_, _ = leases.Update(t.Context(), lease, metav1.UpdateOptions{})
				}
			}})
			_, gone := leases.Get(t.Context(), lock.Name, metav1.GetOptions{})
			if err != nil || (gone == nil) != alive || (len(result.Removed) == 0) != alive {
				t.Errorf("with its holder alive %t: got %+v and %v, and the Lease %v", alive, result, err, gone)
			}
		})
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
