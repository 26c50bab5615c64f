package controller

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// settings are the last good policy, and what is wrong with the latest edit.
type settings struct {
	mode     policy.Mode
	interval time.Duration
	// policy is nil while there is none.
	policy   *policy.Policy
	warnings []string
	fault    error
	// seen is all that was last read, to tell an edit by.
	seen string
}

// update takes in the KubeDescheduler, if there is one, and the files or why they
// could not be read. It reports whether any of that differs from last time.
func (c *settings) update(object *unstructured.Unstructured, files []config.File, unreadable error) (edited bool) {
	// Alone, an object without a profile is the off switch, and no mistake.
	if object != nil && (len(files) > 0 || hasProfiles(object)) {
		files = append([]config.File{fileOf(object)}, files...)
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
	p, warnings, err := config.Read(files...)
	switch c.fault = cmp.Or(unreadable, err); {
	case c.fault != nil:
	case len(files) == 0:
		c.policy, c.warnings = nil, nil
	default:
		p.Mode, p.Interval = cmp.Or(c.mode, p.Mode), cmp.Or(c.interval, p.Interval)
		c.policy, c.warnings = &p, warnings
	}
	return true
}

func hasProfiles(object *unstructured.Unstructured) bool {
	profiles, _, err := unstructured.NestedSlice(object.Object, "spec", "profiles")
	return len(profiles) > 0 || err != nil
}

// fileOf leaves out the status and the metadata, which change without an edit.
func fileOf(object *unstructured.Unstructured) config.File {
	data, _ := json.Marshal(map[string]any{ // it was decoded from JSON, so this cannot fail
		"apiVersion": object.GetAPIVersion(), "kind": object.GetKind(),
		"metadata": map[string]string{"name": object.GetName()}, "spec": object.Object["spec"],
	})
	return config.File{Name: "the cluster", Data: data, FromCluster: true}
}

func (c *settings) wantsSoftTaints() bool {
	return c.policy != nil && c.policy.Goals.Load != nil && c.policy.Goals.Load.SoftTaints
}
