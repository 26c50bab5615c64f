package main

import (
	"strings"
	"testing"
)

// The cluster's one node is empty, and has a leftover taint that a drain must leave: its one write is the cordon.
func TestWhenDrainActs(t *testing.T) {
	const cordon = "PATCH /api/v1/nodes/host-1"
	for name, c := range map[string]struct {
		objects            map[string]string
		args, writes, says string
		code               int
	}{
		"by default":             {args: "host-1", writes: cordon, says: "1 node emptied"},
		"in Predictive mode":     {objects: map[string]string{kubeDeschedulerPath: kubeDescheduler(`"mode": "Predictive"`)}, args: "host-1", writes: cordon},
		"beside the descheduler": {objects: map[string]string{deploymentsPath + "descheduler": deployment}, args: "host-1", writes: cordon},
		"dry run":                {args: "host-1 --dry-run", says: "1 node can go"},
		"no node":                {code: exitUsage, says: "name at least one node"},
		"an unknown node":        {args: "host-1 host-9", code: exitUsage, says: `no such node: ["host-9"]`},
		"--mode":                 {args: "host-1 --mode Predictive", code: exitUsage, says: "use --dry-run"},
		"a negative time-out":    {args: "host-1 --timeout -1s", code: exitUsage, says: "must not be negative"},
	} {
		t.Run(name, func(t *testing.T) {
			api := serve(t, apiServer(c.objects))
			r := run(t.Context(), "", append(strings.Fields("drain "+c.args), api.kubeconfigFlag(t))...)
			r.want(t, c.code, c.says)
			if writes, _ := api.seen(); writes != c.writes || strings.Contains(r.out, "would fight") {
				t.Errorf("got the writes %q, want %q, and no objection in:\n%s", writes, c.writes, r.out)
			}
		})
	}
}
