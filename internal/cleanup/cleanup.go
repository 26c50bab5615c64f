// Package cleanup removes all that virt-rebalancer has made in a cluster, and nothing else.
// It may be run again at any point, and never cancels a migration that is past Scheduling.
package cleanup

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/source/kube"
)

const pollInterval = time.Second

// Options say how to clean up.
type Options struct {
	// Controller, if set, names the Deployment to stop first.
	Controller string
	DryRun     bool
	// Waiting hears what is being waited for, whenever that changes.
	Waiting func(what string)
}

type cleaner struct {
	kube.Clients
	Options
	// Namespace holds the history, the lease and the controller.
	Namespace string
	result    Result
	leftPods  []string
}

// Result is what was removed, or in a dry run would be.
type Result struct {
	APIVersion string   `json:"apiVersion"`
	Kind       string   `json:"kind"`
	DryRun     bool     `json:"dryRun"`
	Removed    []Item   `json:"removed"`
	Warnings   []string `json:"warnings"`
}

// Item is an object, or the part of one that Detail names.
type Item struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	Detail    string `json:"detail,omitempty"`
}

// Text implements report.Printable.
func (r *Result) Text(bool) string {
	var text strings.Builder
	verb := "Removed"
	if r.DryRun {
		verb = "Would remove"
	}
	for _, item := range r.Removed {
		what := item.Kind + " " + strings.TrimPrefix(item.Namespace+"/"+item.Name, "/")
		if item.Detail != "" {
			what = item.Detail + " from " + what
		}
		fmt.Fprintln(&text, verb, what)
	}
	if len(r.Removed) == 0 {
		fmt.Fprintln(&text, verb, "nothing.")
	}
	for _, warning := range r.Warnings {
		fmt.Fprintln(&text, "Warning:", warning)
	}
	return text.String()
}

// Run goes on past a step that fails. The result is nil if it could not begin.
func Run(ctx context.Context, clients kube.Clients, namespace string, opts Options) (*Result, error) {
	c := &cleaner{Clients: clients, Options: opts, Namespace: namespace}
	c.result = Result{APIVersion: "virt-rebalancer.io/v1alpha1", Kind: "Cleanup", DryRun: c.DryRun, Removed: []Item{}, Warnings: []string{}}
	if err := c.ensureNoController(ctx); err != nil {
		return nil, err
	}
	// Migrations come last, since waiting for them may use up the time.
	err := errors.Join(
		c.taints(ctx), c.nodeAnnotations(ctx), c.conditions(ctx), c.policyStatus(ctx), c.plans(ctx), c.history(ctx), c.lease(ctx), c.pause(ctx),
		c.locks(ctx), c.migrations(ctx),
	)
	return &c.result, err
}

func (c *cleaner) removed(item Item) { c.result.Removed = append(c.result.Removed, item) }

func (c *cleaner) warn(warning string) { c.result.Warnings = append(c.result.Warnings, warning) }

// await calls pending until it names nothing more to wait for.
func (c *cleaner) await(ctx context.Context, pending func(context.Context) (string, error)) error {
	var last string
	for {
		what, err := pending(ctx)
		switch {
		case err != nil && ctx.Err() != nil && last != "":
			return fmt.Errorf("still waiting for %s: %w", last, context.Cause(ctx))
		case err != nil || what == "":
			return err
		case what != last:
			c.Waiting(what)
		}
		last = what
		select {
		case <-ctx.Done():
			return fmt.Errorf("still waiting for %s: %w", last, context.Cause(ctx))
		case <-time.After(pollInterval):
		}
	}
}
