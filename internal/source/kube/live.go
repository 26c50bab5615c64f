package kube

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source"
)

// requestTimeout bounds each request, so that a hung server cannot hang the program.
const requestTimeout = 30 * time.Second

// Live reads from an API server.
type Live struct {
	clients Clients
	timeout time.Duration
	// allowed holds the names of the objects that the server has once allowed a request for.
	allowed sync.Map
	pods    podReader
}

// NewLive returns a source that lists afresh on every call.
func NewLive(clients Clients) *Live { return &Live{clients: clients, timeout: requestTimeout} }

// Objects lists the cluster. KubeVirt's kinds are empty where it is not installed.
//
// Each list shows a different moment. So migrations are listed before and after
// the rest, and one that was under way at any time between counts as under way:
// its VM may have been seen on either node.
func (l *Live) Objects(ctx context.Context) (objects object.Lists, warnings []string, err error) {
	var before, after object.Lists
	others := slices.DeleteFunc(slices.Clone(source.Kinds), func(k *source.Kind) bool { return k == source.MigrationKind })
	r := reading{live: l}
	err = r.list(ctx, &before, source.MigrationKind)
	if err == nil {
		err = r.list(ctx, &objects, others...)
	}
	if err == nil {
		err = r.list(ctx, &after, source.MigrationKind)
	}
	if err == nil {
		err = r.missingRights()
	}
	if err != nil {
		return object.Lists{}, nil, err
	}
	objects.Migrations = spanning(before.Migrations, after.Migrations)
	slices.Sort(r.warnings)
	return objects, append(source.Gaps(objects), r.warnings...), nil
}

// reading is one pass over the cluster. It goes on after a refusal, to name every missing right at once.
type reading struct {
	live      *Live
	mu        sync.Mutex
	forbidden []string
	refusal   error
	warnings  []string
}

// list reads the kinds in parallel.
func (r *reading) list(ctx context.Context, into *object.Lists, kinds ...*source.Kind) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, k := range kinds {
		group.Go(func() error {
			resource := k.Resource.GroupResource().String()
			objects, err := r.live.list(ctx, k)
			r.mu.Lock()
			defer r.mu.Unlock()
			switch {
			case k.Optional():
				r.warnings = append(r.warnings, k.Missed(err)...)
			case apierrors.IsForbidden(err):
				r.forbidden, r.refusal = append(r.forbidden, resource), err
			case err != nil:
				return r.live.explain("list "+resource, err)
			}
			for _, obj := range objects {
				k.Add(into, obj)
			}
			return nil
		})
	}
	return group.Wait()
}

func (r *reading) missingRights() error {
	if r.refusal == nil {
		return nil
	}
	slices.Sort(r.forbidden)
	return fmt.Errorf("read the cluster at %s: %w; bind this user to a ClusterRole that may list %s",
		r.live.clients.Host, r.refusal, strings.Join(slices.Compact(r.forbidden), ", "))
}

// spanning merges two lists of migrations, so that only those that had ended before the first are finished.
func spanning(before, after []*virtv1.VirtualMachineInstanceMigration) []*virtv1.VirtualMachineInstanceMigration {
	type identity struct {
		namespace, name string
		uid             types.UID
	}
	identify := func(m metav1.Object) identity { return identity{m.GetNamespace(), m.GetName(), m.GetUID()} }
	index := make(map[identity]int, len(before))
	for i, m := range before {
		index[identify(m)] = i
	}
	merged := slices.Clone(before)
	for _, m := range after {
		i, known := index[identify(m)]
		switch {
		case !known:
			if m.IsFinal() {
				m.Status.Phase = virtv1.MigrationRunning
			}
			merged = append(merged, m)
		case !m.IsFinal():
			merged[i] = m
		}
	}
	return merged
}

// outOfSight reports whether err means that an object is absent, or that every request for it has been forbidden.
// A refusal after an answer says neither: an API server that is starting refuses everyone.
func (l *Live) outOfSight(obj string, err error) bool {
	if err == nil || apierrors.IsNotFound(err) {
		l.allowed.Store(obj, true)
	}
	_, allowed := l.allowed.Load(obj)
	return apierrors.IsNotFound(err) || apierrors.IsForbidden(err) && !allowed
}
