package controller

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source/kube"
)

// settings are the last good policy, and what is wrong with the latest edit.
type settings struct {
	mode     policy.Mode
	interval time.Duration
	// policy is nil while there is none.
	policy   *policy.Policy
	warnings []string
	fault    error
	// stop is the most that any source asks for, even if the config is invalid.
	stop policy.Management
	// seen is all that was last read, to tell an edit by.
	seen string
}

// update takes in the cluster's own config, and the files or why they could not be read. It reports whether any of that differs from last time.
func (c *settings) update(own kube.ClusterPolicy, files []config.File, unreadable error) (edited bool) {
	all := slices.Concat(own.Files(), files)
	// Alone, a KubeDescheduler without a profile is the off switch, and no mistake.
	if files = all; len(all) == 1 && own.KubeDescheduler != nil && !hasProfiles(own.KubeDescheduler) {
		files = nil
	}
	var seen strings.Builder
	fmt.Fprintln(&seen, unreadable)
	for _, file := range files {
		fmt.Fprintln(&seen, file.Name, string(file.Data))
	}
	if seen.String() == c.seen {
		return false
	}
	c.seen = seen.String()
	c.stop = config.Stopping(files...)
	p, warnings, err := config.Read(files...)
	switch c.fault = cmp.Or(unreadable, err); {
	case c.fault != nil:
	case len(files) == 0:
		c.policy, c.warnings = nil, nil
	default:
		p.Mode, p.Interval = cmp.Or(c.mode, p.Mode), cmp.Or(c.interval, p.Interval)
		p.Management, p.Sources = p.Management.Or(c.stop), config.Sources(files...)
		c.policy, c.warnings = &p, warnings
	}
	return true
}

func hasProfiles(object *unstructured.Unstructured) bool {
	profiles, _, err := unstructured.NestedSlice(object.Object, "spec", "profiles")
	return len(profiles) > 0 || err != nil
}

func (c *settings) management() policy.Management {
	if c.policy == nil {
		return c.stop
	}
	return c.policy.Management.Or(c.stop)
}

func (c *settings) wantsSoftTaints() bool {
	return c.policy != nil && c.policy.Goals.Load != nil && c.policy.Goals.Load.SoftTaints
}
