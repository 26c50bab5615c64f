package history

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// nearlyFull leaves room for one more record than any that is written.
const nearlyFull = maxBytes - 4<<10

// Past is what is known of earlier moves at one moment.
type Past struct {
	Now time.Time
	// Records are oldest first.
	Records []move.Record
	// Oldest is the start of the oldest record that was stored, or zero.
	Oldest time.Time
	// Warnings say why records may be missing.
	Warnings []string
}

// PastOf returns the past that stored records make.
func PastOf(stored []move.Record, now time.Time) Past {
	past := Past{Now: now, Records: stored}
	if len(stored) > 0 {
		past.Oldest = stored[0].Started
	}
	return past
}

// Read returns what a namespace's ConfigMap holds. Unlike a Store, it has no memory to go on from, so a failed request is an error.
func Read(ctx context.Context, client corev1client.ConfigMapsGetter, namespace string) (records []move.Record, warnings []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	object, err := client.ConfigMaps(namespace).Get(ctx, Name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, []string{fmt.Sprintf("the namespace %s has no ConfigMap %s: nothing has moved yet, or --state-namespace has to name another", namespace, Name)}, nil
	case err != nil:
		return nil, nil, err
	}
	found, err := decode(object.Data)
	if err != nil {
		warnings = append(warnings, fmt.Sprintf("moves may be missing, as the ConfigMap %s cannot be read in full: %v", Name, err))
	}
	if len(object.Data[recordsKey]) > nearlyFull {
		warnings = append(warnings, "the history is full, so older evictions and each VM's earlier migrations may have been dropped")
	}
	return found.records(), warnings, nil
}
