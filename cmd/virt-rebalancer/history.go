package main

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/virt-rebalancer/virt-rebalancer/internal/live"
	"github.com/virt-rebalancer/virt-rebalancer/internal/report"
)

type historyCommand struct {
	*console
	cluster clusterFlags
	since   sinceFlag
	filter  report.HistoryFilter
}

func newHistory(con *console) *cobra.Command {
	c := &historyCommand{console: con, since: sinceFlag(12 * time.Hour)}
	cmd := &cobra.Command{
		Use:   "history",
		Short: "Show what moved, why, and what it gained",
		Long: `Show virt-rebalancer's recent moves: what moved, why, how it ended, how long it took, and what it measurably gained.

It reads the history's ConfigMap and virt-rebalancer's migrations. It writes nothing, and needs no Prometheus.`,
		Example: `  # What did it do last night?
  virt-rebalancer history

  # For one tenant, with no other tenant's workload named
  virt-rebalancer history -n shop --since 24h -o html > shop.html

  # One VM, or one host
  virt-rebalancer history --vm shop/db
  virt-rebalancer history --node host-1 -o json`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) },
	}
	flags := cmd.Flags()
	flags.Var(&c.since, "since", "how far to look back, such as 90m or 2d")
	flags.StringVarP(&c.filter.Namespace, "namespace", "n", "", "show only the moves in this `NAMESPACE`, and name no workload of another")
	flags.StringVar(&c.filter.VM, "vm", "", "show only the moves of the VM with this `NAME`, or NAMESPACE/NAME")
	flags.StringVar(&c.filter.Node, "node", "", "show only the moves from or to this `NODE`")
	c.cluster.addTo(cmd)
	con.addOutputOrPageFlag(cmd)
	return cmd
}

func (c *historyCommand) run(ctx context.Context) error {
	query, err := c.query()
	if err != nil {
		return err
	}
	site, err := c.cluster.site(c.in)
	if err != nil {
		return err
	}
	past, err := site.Past(ctx, query)
	if err != nil {
		return err
	}
	result := report.OfPast(past, time.Duration(c.since), c.filter)
	result.Cluster = site.Name
	return c.print(result)
}

// query refuses a name that nothing can have, since "no moves" would be a misleading answer.
func (c *historyCommand) query() (live.PastQuery, error) {
	f := c.filter
	query := live.PastQuery{Namespace: f.Namespace}
	if _, err := (&onlyFlags{namespace: f.Namespace}).only(); err != nil {
		return query, err
	}
	if f.Node != "" && len(validation.IsDNS1123Subdomain(f.Node)) > 0 {
		return query, badUsage("--node %q is no node's name", f.Node)
	}
	namespace, name, qualified := strings.Cut(f.VM, "/")
	if !qualified {
		namespace, name = f.Namespace, f.VM
	}
	switch {
	case f.VM == "":
	case len(validation.IsDNS1123Subdomain(name)) > 0 || qualified && len(validation.IsDNS1123Label(namespace)) > 0:
		return query, badUsage("--vm %q is no VM's name; give NAME or NAMESPACE/NAME", f.VM)
	case f.Namespace != "" && namespace != f.Namespace:
		return query, badUsage("--vm %s is not in the --namespace %s; leave one of the two namespaces out", f.VM, f.Namespace)
	}
	query.Namespace = namespace
	return query, nil
}
