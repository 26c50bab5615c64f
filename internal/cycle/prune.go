package cycle

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
	"github.com/virt-rebalancer/virt-rebalancer/migrator"
)

const (
	// pruneAfter leaves people, and whatever scrapes KubeVirt, time to see how a migration ended.
	pruneAfter = time.Hour
	// maxPrunes keeps a backlog from holding up a cycle.
	maxPrunes = 20
)

// prune deletes virt-rebalancer's finished migrations whose records are stored, or too old to matter, and those that have
// outlived their VMI. It leaves to KubeVirt one whose pod is still there, since that would be stranded.
// Call it after saving the history. A failure is only a warning: the next cycle tries again.
func (c *Cycle) prune(ctx context.Context, objects object.Lists, recorded bool) error {
	pruner, ok := c.Mover.(Pruner)
	if !ok {
		return nil
	}
	before := c.horizon()
	if archive, ok := c.History.(Archive); ok && recorded && archive.Stored() {
		before = c.Clock.Now().Add(-pruneAfter)
	}
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	left, pods, vmis := maxPrunes, namesOf(objects.Pods), namesOf(objects.VMIs)
	for _, vmim := range objects.Migrations {
		if _, ours := migrator.RequestOf(vmim); !ours {
			continue
		}
		old := vmim.IsFinal() && vmim.DeletionTimestamp == nil && endOf(vmim).Before(before)
		// KubeVirt deletes the migration of a VMI that is gone, but never lifts its own finalizer.
		stuck := vmim.DeletionTimestamp != nil && !vmis.has(vmim.Namespace, vmim.Spec.VMIName)
		if !stuck && (!old || pods.has(vmim.Namespace, wellknown.LeftoverPod(vmim))) {
			continue
		}
		if err := pruner.Prune(ctx, vmim.Namespace, vmim.Name); err != nil {
			return err
		}
		if left--; left == 0 {
			break
		}
	}
	return nil
}

// names returns the names of some objects, which it gathers only when first asked.
type names func() sets.Set[types.NamespacedName]

func namesOf[T metav1.Object](objects []T) names {
	return sync.OnceValue(func() sets.Set[types.NamespacedName] {
		all := make(sets.Set[types.NamespacedName], len(objects))
		for _, obj := range objects {
			all.Insert(types.NamespacedName{Namespace: obj.GetNamespace(), Name: obj.GetName()})
		}
		return all
	})
}

func (n names) has(namespace, name string) bool {
	return n().Has(types.NamespacedName{Namespace: namespace, Name: name})
}
