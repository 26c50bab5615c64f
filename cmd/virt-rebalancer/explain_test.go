package main

import (
	"strings"
	"testing"
)

func TestExplainNarrowingAndApprovalWriteNothingOnBadInput(t *testing.T) {
	const head = `{"apiVersion": "virt-rebalancer.io/v1alpha1", "kind": "RebalancePlan", "moves": `
	gone := file(t, head+`[{"action": "Migrate", "namespace": "ns", "name": "vm", "from": "host-1", "to": "host-2", "goal": "Load"}]}`)
	evicts := file(t, head+`[{"action": "Evict", "namespace": "ns", "name": "virt-launcher-vm-x", "from": "a", "to": "b", "goal": "Load"}]}`)
	for args, want := range map[string]struct {
		code int
		says string
	}{
		"explain node/host-1":                      {exitDone, "Goals"},
		"explain node host-1 -o yaml":              {exitDone, "kind: Explanation"},
		"explain vm/none -n shop":                  {exitUsage, "vm shop/none"},
		"explain host-1":                           {exitUsage, "node/NAME"},
		"plan -l a=(":                              {exitUsage, "--selector"},
		"rebalance -n A_B":                         {exitUsage, "--namespace"},
		"rebalance --plan=":                        {exitUsage, "needs a file"},
		"rebalance --plan " + file(t, "kind: Pod"): {exitUsage, "not one RebalancePlan"},
		"rebalance --plan " + evicts:               {exitUsage, "never evicted"},
		"rebalance --wait=false --plan " + gone:    {exitUsage, "--wait"},
		"rebalance --dry-run --plan " + gone:       {exitDone, "it is gone"},
	} {
		api := serve(t, apiServer(nil))
		r := run(t.Context(), "", append(strings.Fields(args), api.kubeconfigFlag(t))...)
		r.want(t, want.code, want.says)
		if writes, _ := api.seen(); writes != "" {
			t.Errorf("%s wrote %q", args, writes)
		}
	}
}
