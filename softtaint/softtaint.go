// Package softtaint steers the scheduler away from nodes with PreferNoSchedule taints.
//
// It touches only taints that have one of its keys and that effect, never loses a
// concurrent edit of a node's other taints, and writes nothing where nothing changes.
// It needs get, list and patch on nodes.
package softtaint

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"

	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// Key is the key of a soft taint. Its value is always "true".
type Key string

// The first two keys are OpenShift's, so that existing tolerations keep working.
const (
	// Appropriate marks a node that is at least moderately loaded.
	Appropriate = Key(wellknown.Appropriate)
	// Overutilized marks a hot node.
	Overutilized = Key(wellknown.Overutilized)
	// Compacting marks a node that is being emptied.
	Compacting = Key(wellknown.Compacting)
)

const (
	value    = "true"
	pageSize = 500
)

var ourKeys = []Key{Appropriate, Overutilized, Compacting}

// Any write to a node conflicts with ours, the kubelet's status reports included,
// so a busy node needs more tries than client-go's default.
var conflictBackoff = wait.Backoff{Steps: 8, Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 0.5}

// Change names the taints to put on one node, and those to take off.
type Change struct {
	Node        string
	Add, Remove []Key
}

// Tainter edits soft taints. It is safe for concurrent use.
type Tainter struct {
	nodes corev1client.NodeInterface
}

// New returns a Tainter that works through nodes.
func New(nodes corev1client.NodeInterface) *Tainter {
	return &Tainter{nodes: nodes}
}

// Apply makes the changes true. If any is invalid it writes nothing. Otherwise it goes
// on past a node that fails, and joins the errors. A node that is gone is no error.
func (t *Tainter) Apply(ctx context.Context, changes []Change) error {
	for _, c := range changes {
		if err := c.validate(); err != nil {
			return err
		}
	}
	var errs []error
	for _, c := range changes {
		if err := ctx.Err(); err != nil {
			return errors.Join(append(errs, err)...)
		}
		_, err := t.apply(ctx, c)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// Clear takes the given keys, or with none given all of this package's, off every node.
// It returns what it removed, also when some nodes failed.
func (t *Tainter) Clear(ctx context.Context, keys ...Key) ([]Change, error) {
	if err := validateKeys(keys); err != nil {
		return nil, err
	}
	if len(keys) == 0 {
		keys = ourKeys
	}
	names, err := t.nodesWith(ctx, keys)
	errs := []error{err}
	var cleared []Change
	for _, name := range names {
		done, err := t.apply(ctx, Change{Node: name, Remove: keys})
		errs = append(errs, err)
		if !done.empty() {
			cleared = append(cleared, done)
		}
	}
	return cleared, errors.Join(errs...)
}

// nodesWith names the nodes that carry any of keys: on an error, those seen so far.
func (t *Tainter) nodesWith(ctx context.Context, keys []Key) ([]string, error) {
	var names []string
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		page, err := t.nodes.List(ctx, options)
		if err != nil {
			return names, fmt.Errorf("list nodes: %w", err)
		}
		for i := range page.Items {
			node := &page.Items[i]
			if _, done := (Change{Remove: keys}).edit(node.Spec.Taints); !done.empty() {
				names = append(names, node.Name)
			}
		}
		if options.Continue = page.Continue; options.Continue == "" {
			return names, nil
		}
	}
}

// apply returns the part of c that it had to write.
func (t *Tainter) apply(ctx context.Context, c Change) (Change, error) {
	if c.empty() {
		return Change{}, nil
	}
	var done Change
	err := retry.RetryOnConflict(conflictBackoff, func() error {
		node, err := t.nodes.Get(ctx, c.Node, metav1.GetOptions{})
		if err != nil {
			return err
		}
		var taints []corev1.Taint
		if taints, done = c.edit(node.Spec.Taints); done.empty() {
			return nil
		}
		return t.patch(ctx, node, taints)
	})
	switch {
	case apierrors.IsNotFound(err):
		return Change{}, nil
	case err != nil:
		return Change{}, fmt.Errorf("change the soft taints of node %s: %w", c.Node, err)
	}
	return done, nil
}

// patch names the version that it read, because a patch replaces the whole list of taints.
func (t *Tainter) patch(ctx context.Context, node *corev1.Node, taints []corev1.Taint) error {
	var patch struct {
		Metadata struct {
			ResourceVersion string `json:"resourceVersion"`
		} `json:"metadata"`
		Spec struct {
			Taints []corev1.Taint `json:"taints"`
		} `json:"spec"`
	}
	patch.Metadata.ResourceVersion, patch.Spec.Taints = node.ResourceVersion, taints
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	_, err = t.nodes.Patch(ctx, node.Name, types.MergePatchType, body, metav1.PatchOptions{})
	return err
}

// edit returns the taints as c wants them, and the part of c that made a difference.
func (c Change) edit(taints []corev1.Taint) ([]corev1.Taint, Change) {
	taints = slices.Clone(taints)
	done := Change{Node: c.Node}
	for _, key := range c.Remove {
		if slices.ContainsFunc(taints, key.matches) {
			taints = slices.DeleteFunc(taints, key.matches)
			done.Remove = append(done.Remove, key)
		}
	}
	for _, key := range c.Add {
		if i := slices.IndexFunc(taints, key.matches); i >= 0 && taints[i].Value == value {
			continue
		}
		// The API server allows one taint for a key and effect, whatever the value.
		taints = append(slices.DeleteFunc(taints, key.matches),
			corev1.Taint{Key: string(key), Value: value, Effect: corev1.TaintEffectPreferNoSchedule})
		done.Add = append(done.Add, key)
	}
	return taints, done
}

func (k Key) matches(t corev1.Taint) bool {
	return t.Key == string(k) && t.Effect == corev1.TaintEffectPreferNoSchedule
}

func (c Change) empty() bool { return len(c.Add)+len(c.Remove) == 0 }

func (c Change) validate() error {
	if c.Node == "" {
		return errors.New("a change of soft taints names no node")
	}
	for _, key := range c.Add {
		if slices.Contains(c.Remove, key) {
			return fmt.Errorf("node %s: taint %q is to be both added and removed", c.Node, key)
		}
	}
	if err := validateKeys(slices.Concat(c.Add, c.Remove)); err != nil {
		return fmt.Errorf("node %s: %w", c.Node, err)
	}
	return nil
}

func validateKeys(keys []Key) error {
	for _, key := range keys {
		if !slices.Contains(ourKeys, key) {
			return fmt.Errorf("taint %q is not ours to change: use one of %q", key, ourKeys)
		}
	}
	return nil
}
