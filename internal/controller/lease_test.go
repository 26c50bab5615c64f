package controller

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/virt-rebalancer/virt-rebalancer/internal/source/kube"
)

func TestALeaderGivesUpOnlyItsOwnLease(t *testing.T) {
	for _, successor := range []string{"", "successor"} {
		synctest.Test(t, func(t *testing.T) {
			r := &rig{t: t}
			leases := fake.NewSimpleClientset().CoordinationV1().Leases("state")
			l, err := newLease(leases, "state", Election{true, 15 * time.Second, 10 * time.Second, 2 * time.Second})
			r.must(err)
			// The term ends before the elector has looked again, as it does in a process that was suspended.
			r.must(l.hold(t.Context(), func(term context.Context) error {
				synctest.Wait()
				object, err := leases.Get(term, kube.LeaseName, metav1.GetOptions{})
				if err == nil && successor != "" {
					object.Spec.HolderIdentity = &successor
					_, err = leases.Update(term, object, metav1.UpdateOptions{})
				}
				return err
			}))
			object, err := leases.Get(t.Context(), kube.LeaseName, metav1.GetOptions{})
			if r.must(err); *object.Spec.HolderIdentity != successor {
				t.Errorf("the holder is %q, want %q", *object.Spec.HolderIdentity, successor)
			}
		})
	}
}
