package main

import (
	"context"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
	"github.com/virt-rebalancer/virt-rebalancer/internal/controller"
	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/input"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/report"
	"github.com/virt-rebalancer/virt-rebalancer/internal/telemetry"
)

type runCommand struct {
	*console
	inputs
	election    controller.Election
	metrics     endpoint
	page        endpoint
	profiles    endpoint
	descheduler deschedulerFlags
}

func newRun(con *console) *cobra.Command {
	r := &runCommand{
		console:  con,
		metrics:  endpoint{flag: "metrics-bind-address", serves: "/metrics, /healthz and /readyz", address: ":8080"},
		page:     endpoint{flag: "report-bind-address", serves: "the page of the last cycle", address: "127.0.0.1:8081", optional: true},
		profiles: endpoint{flag: "pprof-bind-address", serves: "Go's profiles under /debug/pprof/", address: noServer},
	}
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Keep the cluster balanced, as a controller",
		Long: `Run a cycle at the policy's interval, and early when a migration ends or a node joins.

The policy is the cluster's KubeDescheduler, then its RebalancePolicy, and then the --config files. Edits
take effect without a restart, and an invalid edit keeps the last good policy. With no policy,
the controller idles. It stands by while OpenShift's descheduler is evicting.

When told to stop, it starts nothing new and takes the soft taints off. Migrations under way go on.`,
		Example: `  # Follow the cluster's RebalancePolicy or KubeDescheduler
  virt-rebalancer run

  # Take over from OpenShift's descheduler, whose KubeDescheduler is set to Predictive
  virt-rebalancer run --mode Automatic

  # From a terminal, under a policy of your own
  virt-rebalancer run --config policy.yaml --leader-elect=false --metrics-bind-address 0`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed(intervalFlag) && r.descheduler.interval == 0 {
				once := rebalance{console: con, inputs: r.inputs, descheduler: r.descheduler, options: cycle.Options{Wait: true}}
				return once.run(cmd.Context())
			}
			return r.run(cmd.Context())
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&r.election.Enabled, "leader-elect", true, "act only while holding the Lease, so that several replicas can run")
	flags.DurationVar(&r.election.LeaseDuration, "leader-elect-lease-duration", 15*time.Second, "how long a standby waits for a silent leader")
	flags.DurationVar(&r.election.RenewDeadline, "leader-elect-renew-deadline", 10*time.Second, "how long a leader acts without renewing the Lease")
	flags.DurationVar(&r.election.RetryPeriod, "leader-elect-retry-period", 2*time.Second, "how often the Lease is renewed, or tried for")
	for _, e := range []*endpoint{&r.metrics, &r.page, &r.profiles} {
		flags.Var(e, e.flag, "the `ADDRESS` that serves "+e.serves+", or 0 for none")
	}
	r.cluster.addLiveTo(cmd)
	r.policy.addTo(cmd)
	r.prometheus.addTo(cmd)
	r.descheduler.addTo(cmd, "the policy's interval")
	flags.Lookup("config").Usage = "a policy `FILE`, reloaded when it changes; repeat it to merge several " +
		"after the cluster's KubeDescheduler and RebalancePolicy, the later winning"
	return cmd
}

func (r *runCommand) run(ctx context.Context) error {
	options, err := r.options(ctx)
	if err != nil {
		return err
	}
	monitor := telemetry.New(buildVersion().Version)
	options.Monitor, options.Progress = monitor, report.NewLog(r.log)
	page := newControllerPage(options.Site, monitor, options.Progress)
	if r.page.address != noServer {
		options.Progress = page
	}
	c, err := controller.New(options)
	if err != nil {
		return badUsage("check the --leader-elect flags: %w", err)
	}
	stopMetrics, err := r.metrics.serve(monitor.Handler(c.Healthy, c.Ready), r.log)
	if err != nil {
		return err
	}
	defer stopMetrics()
	stopPage, err := r.page.serve(report.Handler(page.view), r.log)
	if err != nil {
		return err
	}
	defer stopPage()
	if r.page.address != noServer {
		reading, stopReading := context.WithCancel(ctx)
		defer stopReading()
		go page.keepUp(reading, options.Site)
	}
	stopProfiles, err := r.profiles.serve(telemetry.Profiles(), r.log)
	if err != nil {
		return err
	}
	defer stopProfiles()
	// Ctrl-C also ends whatever reads the logs, and the next line must not kill the process with the taints still on.
	signal.Ignore(syscall.SIGPIPE)
	return c.Run(ctx)
}

// options checks the flags and the config files, and makes no request.
func (r *runCommand) options(ctx context.Context) (o controller.Options, err error) {
	o = controller.Options{Mode: policy.Mode(r.policy.mode), Namespace: r.cluster.stateNamespace(), Election: r.election, Log: r.log}
	if err := r.descheduler.check(); err != nil {
		return o, err
	}
	o.Interval = r.descheduler.interval
	if r.descheduler.dryRun {
		o.Mode, o.DryRun = policy.Predictive, true
	}
	if o.Prometheus, err = r.prometheus.prometheus(); err != nil {
		return o, err
	}
	files, err := r.policy.files(ctx, r.in)
	if err != nil {
		return o, err
	}
	if _, _, err := r.policy.policy(files); err != nil {
		return o, err
	}
	o.Files = reloader(r.policy.paths, files)
	o.Site, err = r.cluster.site(r.in)
	return o, err
}

// reloader reads the files afresh on each call. A pipe can be read only once, and keeps what it first gave.
func reloader(paths []string, first []config.File) func(context.Context) ([]config.File, error) {
	var regular []int
	for i, path := range paths {
		if info, err := os.Stat(path); path != stdinPath && err == nil && info.Mode().IsRegular() {
			regular = append(regular, i)
		}
	}
	return func(context.Context) (files []config.File, err error) {
		files = slices.Clone(first)
		for _, i := range regular {
			if files[i], err = readFile(input.Config, paths[i], nil); err != nil {
				return first, badUsage("read --config: %w", err)
			}
		}
		return files, nil
	}
}
