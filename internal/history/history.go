// Package history keeps the records of our moves in one ConfigMap, so that
// cooldowns and back-offs outlive a process and all processes share them.
//
// Losing the ConfigMap is safe: whatever is wrong with it, a Store goes on from
// memory and says so in a warning. Only Save writes, and only on a change.
package history

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"

	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// Name is the ConfigMap's.
const Name = "virt-rebalancer-history"

const (
	// requestTimeout keeps a silent connection from holding up work that can do without history.
	requestTimeout = 10 * time.Second
	// retryPause keeps a write that was turned down from being repeated at every look at a move.
	retryPause = time.Minute
	goesOn     = "; cooldowns and back-offs rest on memory and on our migration objects"
)

// Store is a cycle.History on a ConfigMap. It is safe for concurrent use.
type Store struct {
	configMaps corev1client.ConfigMapInterface

	mu      sync.Mutex
	records []move.Record
	// object is the ConfigMap as last seen, or nil if there was none, and seen is what it held.
	object *corev1.ConfigMap
	seen   stored
	// writable is false while we cannot tell what a write would replace.
	writable, corrupt bool
	saved             bool

	readWarning, writeWarning string
	refused                   string
	refusedAt                 time.Time
}

// New returns a Store in the namespace of configMaps. It makes no request.
func New(configMaps corev1client.ConfigMapInterface) *Store {
	return &Store{configMaps: configMaps}
}

// Load returns all known records, oldest first. Its only error is that of ctx.
func (s *Store) Load(ctx context.Context) ([]move.Record, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.read(ctx)
	return slices.Clone(s.records), ctx.Err()
}

// Save replaces the records, but keeps what another process has stored since Load.
// A write that fails is a warning, and no error.
func (s *Store) Save(ctx context.Context, records []move.Record) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.records, s.saved = slices.Clone(records), false
	stale := s.seen == nil
	err := retry.OnError(retry.DefaultRetry, overtaken, func() error {
		if stale {
			s.read(ctx)
		}
		stale = true
		return s.write(ctx)
	})
	if err != nil {
		s.writeWarning = explainWrite(err) + goesOn
	}
	return nil
}

// Stored reports whether what was last given to Save is in the cluster.
func (s *Store) Stored() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.saved
}

// Warnings say what was wrong at the latest read and the latest write.
func (s *Store) Warnings() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc([]string{s.readWarning, s.writeWarning}, func(w string) bool { return w == "" })
}

// read takes in what others have changed since the last look.
func (s *Store) read(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	object, err := s.configMaps.Get(ctx, Name, metav1.GetOptions{})
	s.readWarning, s.writable, s.corrupt = "", true, false
	switch {
	case apierrors.IsNotFound(err):
		if s.object != nil {
			s.readWarning = "the ConfigMap " + Name + " was deleted" + goesOn
		}
		s.object, s.seen = nil, stored{}
		return
	case err != nil:
		s.readWarning, s.writable = "read the ConfigMap "+Name+": "+err.Error()+goesOn, false
		return
	}
	found, err := decode(object.Data)
	switch {
	case errors.Is(err, errNewer):
		s.readWarning, s.writable = fmt.Sprintf("the ConfigMap %s is left alone: %v%s", Name, err, goesOn), false
	case err != nil:
		s.readWarning, s.corrupt = fmt.Sprintf("the ConfigMap %s is corrupt: %v%s", Name, err, goesOn), true
	}
	s.records = merge(s.records, found.changedSince(s.seen))
	s.object, s.seen = object, found
}

func (s *Store) write(ctx context.Context) error {
	text, kept, err := encode(s.records, s.seen)
	if err != nil {
		return err
	}
	s.records = kept.records()
	switch {
	case !s.writable:
		return nil
	case !s.corrupt && len(kept) == len(s.seen) && len(kept.changedSince(s.seen)) == 0:
		s.saved, s.writeWarning = true, ""
		return nil
	case text == s.refused && time.Since(s.refusedAt) < retryPause:
		return nil
	}
	object, err := s.put(ctx, map[string]string{versionKey: version, recordsKey: text})
	if err != nil {
		if !overtaken(err) && !apierrors.IsServiceUnavailable(err) {
			s.refused, s.refusedAt = text, time.Now()
		}
		return err
	}
	s.object, s.seen, s.corrupt = object, kept, false
	s.saved, s.writeWarning, s.refused = true, "", ""
	return nil
}

func (s *Store) put(ctx context.Context, data map[string]string) (*corev1.ConfigMap, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if s.object == nil {
		meta := metav1.ObjectMeta{Name: Name, Labels: map[string]string{"app.kubernetes.io/managed-by": "virt-rebalancer"}}
		return s.configMaps.Create(ctx, &corev1.ConfigMap{ObjectMeta: meta, Data: data}, metav1.CreateOptions{})
	}
	object := s.object.DeepCopy()
	object.Data, object.BinaryData = data, nil
	return s.configMaps.Update(ctx, object, metav1.UpdateOptions{})
}

// overtaken reports whether someone changed, made or deleted the ConfigMap since it was read.
func overtaken(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || (apierrors.IsNotFound(err) && !noNamespace(err))
}

func noNamespace(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	return ok && apierrors.IsNotFound(err) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Kind == "namespaces"
}

func explainWrite(err error) string {
	if noNamespace(err) {
		return "history is not kept: " + err.Error() + " (create it, or give --state-namespace)"
	}
	return "write the ConfigMap " + Name + ": " + err.Error()
}
