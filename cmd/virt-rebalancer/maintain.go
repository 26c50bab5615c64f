package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/live"
	"github.com/virt-rebalancer/virt-rebalancer/internal/maintenance"
	"github.com/virt-rebalancer/virt-rebalancer/internal/report"
)

type maintainCommand struct {
	*console
	inputs
	campaign           maintenance.Campaign
	selector, command  string
	all, dryRun, abort bool
}

func newMaintain(con *console) *cobra.Command {
	m := &maintainCommand{console: con}
	cmd := &cobra.Command{
		Use:   "maintain (NODE... | --all | --node-selector SELECTOR)",
		Short: "Take hosts through maintenance in turn",
		Long: `Rehearse the whole campaign, and then drain the hosts in turn, sending VMs to hosts that are done. For each empty
host, run --exec, or else wait for a reboot or an uncordon. Then wait until the host is back, and uncordon it.

If any host could not be emptied, nothing is changed, unless --skip-blocked is given. A command that fails, or a
host that does not come back, stops the campaign. Progress is kept on the Nodes: run the same command to go on.`,
		Example: `  # See the order, the migrations and the time
  virt-rebalancer maintain --all --dry-run

  # Patch and reboot every host, and even them out at the end
  virt-rebalancer maintain --all --exec 'ssh "$NODE_NAME" sudo ./patch-and-reboot' --wait-for-reboot --refill`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, nodes []string) error {
			m.campaign.Hosts.Names = nodes
			if err := m.check(cmd.Flags().Changed); err != nil {
				return err
			}
			return m.run(cmd.Context())
		},
	}
	flags, c := cmd.Flags(), &m.campaign
	flags.BoolVar(&m.all, "all", false, "take every node on which KubeVirt runs VMs")
	flags.StringVar(&m.selector, "node-selector", "", "take the nodes that match this label `SELECTOR`")
	flags.IntVar(&c.MaxUnavailable, "max-unavailable", 1, "the most hosts that are down at once")
	flags.StringVar(&c.TopologyKey, "topology-key", corev1.LabelTopologyZone, "the node `LABEL` of a failure domain; hosts of two are never down at once")
	flags.StringVar(&m.command, "exec", "", "a shell `COMMAND` to run for each empty host, whose name is in $NODE_NAME; a resumed campaign may run it again")
	flags.BoolVar(&c.AwaitReboot, "wait-for-reboot", false, "after --exec, wait until the host has rebooted; give it if the command returns before the host goes down")
	flags.BoolVar(&c.SkipBlocked, "skip-blocked", false, "leave out the hosts that cannot be emptied")
	flags.BoolVar(&c.Refill, "refill", false, "even the hosts out at the end")
	flags.DurationVar(&c.Timeout, "timeout", 30*time.Minute, "how long to wait for a drain in which nothing moves, or for a host and its budgets to come back")
	flags.BoolVar(&m.dryRun, "dry-run", false, "show the plan and change nothing; exit 1 if the campaign would be refused")
	flags.BoolVar(&m.abort, "abort", false, "call off the campaign that is under way; it uncordons no host")
	m.addTo(cmd)
	flags.Lookup("mode").Hidden = true
	con.addOutputOrPageFlag(cmd)
	return cmd
}

func (m *maintainCommand) check(given func(flag string) bool) (err error) {
	ways, c := 0, &m.campaign
	for _, used := range []bool{len(c.Hosts.Names) > 0, m.all, given("node-selector"), m.abort} {
		if used {
			ways++
		}
	}
	switch {
	case ways != 1:
		return badUsage("name the hosts in one way: by NODE..., --all or --node-selector; --abort takes none")
	case c.MaxUnavailable < 1:
		return badUsage("--max-unavailable must be at least 1, not %d", c.MaxUnavailable)
	case c.Timeout <= 0:
		return badUsage("--timeout must be above 0, not %s", c.Timeout)
	case len(validation.IsQualifiedName(c.TopologyKey)) > 0:
		return badUsage("--topology-key must be the key of a label, not %q", c.TopologyKey)
	case given("exec") && strings.TrimSpace(m.command) == "":
		return badUsage("--exec is empty; leave it out to wait for a reboot or an uncordon")
	case c.AwaitReboot && m.command == "":
		return badUsage("--wait-for-reboot goes with --exec; without that, a reboot is awaited anyway")
	case m.policy.mode != "":
		return badUsage("a maintenance acts whatever the mode: leave out --mode, and use --dry-run to change nothing")
	case m.abort && (m.dryRun || m.format == report.HTML):
		return badUsage("--abort has no --dry-run and no web page; 'virt-rebalancer status' shows what it would call off")
	case m.cluster.snapshot != "" && !m.dryRun:
		return badUsage("a --snapshot cannot be acted on: add --dry-run")
	}
	return m.parseSelector(given("node-selector"))
}

func (m *maintainCommand) parseSelector(given bool) error {
	if !given {
		return nil
	}
	selector, err := labels.Parse(m.selector)
	switch {
	case err != nil:
		return badUsage("--node-selector: %w", err)
	case selector.Empty():
		return badUsage("--node-selector is empty; use --all for every host")
	}
	m.campaign.Hosts.Selector = selector
	return nil
}

func (m *maintainCommand) run(ctx context.Context) error {
	if err := m.checkCommand(ctx); err != nil {
		return err
	}
	m.outlastsOutages = !m.dryRun
	session, err := m.open(ctx, m.console)
	if err != nil {
		return err
	}
	session.Use, m.campaign.Cycle = live.Draining, session.Cycle
	var document *report.Document
	if m.dryRun {
		document, err = m.rehearse(ctx)
	} else {
		document, err = m.act(ctx, session)
	}
	if errors.Is(err, cycle.ErrUnknownNode) && document == nil || errors.Is(err, maintenance.ErrNoHosts) {
		return usageError{err}
	}
	if document == nil {
		return err
	}
	document.Cluster = session.ClusterName()
	return errors.Join(err, m.print(document))
}

func (m *maintainCommand) rehearse(ctx context.Context) (*report.Document, error) {
	pass, err := m.campaign.Rehearse(ctx)
	if pass == nil {
		return nil, err
	}
	return report.OfPlan(pass.Plan, report.DryRun), errors.Join(err, pass.Err())
}

func (m *maintainCommand) act(ctx context.Context, session *live.Session) (*report.Document, error) {
	release, err := session.Arm()
	if err != nil {
		return nil, err
	}
	defer release()
	c := &m.campaign
	// A status line would be torn up by the command's output, and a campaign is long enough to want the times.
	c.Lock, session.Observers = session.MaintenanceLock(), cycle.Observers{report.NewLog(m.log)}
	if m.abort {
		hosts, err := c.Abort(ctx)
		if err != nil {
			return nil, err
		}
		return nil, m.print(report.Aborted{Hosts: append([]maintenance.Host{}, hosts...)})
	}
	// Ctrl-C also ends whatever reads the logs, and the next line must not kill the process before the history is saved.
	// A signal that is ignored, rather than caught, would stay so in the command.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	c.Entered = func(h maintenance.Host) {
		m.log.Info("maintenance", zap.String("node", h.Name), zap.String("phase", string(h.Phase)))
	}
	if m.command != "" {
		c.Work = m.exec
	}
	result, err := c.Run(ctx)
	if result == nil {
		return nil, err
	}
	return report.OfCampaign(result), err
}
