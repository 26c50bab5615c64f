package lock

import (
	"strings"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/utils/ptr"
)

// Holder names who holds any Lease, or returns "" if it is released or has run out.
// It is for those who cannot wait for a renewal. serverNow must be the API server's time.
func Holder(lease *coordinationv1.Lease, serverNow time.Time) string {
	duration := time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second
	if lease.Spec.RenewTime == nil || serverNow.Sub(lastRenewal(lease)) > duration {
		return ""
	}
	return holderOf(lease)
}

// lastRenewal prefers the API server's note of when renewTime was written to that field, which is from the holder's clock.
func lastRenewal(lease *coordinationv1.Lease) (last time.Time) {
	for _, entry := range lease.ManagedFields {
		if entry.Time != nil && entry.FieldsV1 != nil && entry.Time.After(last) && strings.Contains(entry.FieldsV1.GetRawString(), `"f:renewTime"`) {
			last = entry.Time.Time
		}
	}
	if last.IsZero() {
		return lease.Spec.RenewTime.Time
	}
	return last.Add(time.Second) // the note is cut to the second
}
