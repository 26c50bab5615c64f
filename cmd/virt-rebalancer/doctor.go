package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/virt-rebalancer/virt-rebalancer/internal/doctor"
	"github.com/virt-rebalancer/virt-rebalancer/internal/live"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/report"
)

func newDoctor(con *console) *cobra.Command {
	var in inputs
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Check that the cluster is ready to be balanced",
		Long: `Check rights, KubeVirt's version and limits, the load series that the policy needs, PSI, VMs that
cannot migrate, other balancers, and leftovers. Each finding comes with its fix. It changes nothing.

It exits with 1 if something would keep the policy from being carried out, and with 0 after warnings.`,
		Example: `  # The current context, under its own policy or else the built-in policy
  virt-rebalancer doctor

  # For a user who only means to look
  virt-rebalancer doctor --mode Predictive --prometheus-url http://localhost:9090

  # With the controller's rights
  virt-rebalancer doctor --as system:serviceaccount:virt-rebalancer:virt-rebalancer

  # Only the fixes
  virt-rebalancer doctor -o json | jq -r '.findings[].fix // empty'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			evidence, err := gatherEvidence(cmd.Context(), con, &in)
			if err = cmp.Or(cmd.Context().Err(), err); err != nil {
				return err
			}
			diagnosis := report.OfFindings(doctor.Examine(evidence))
			if err := con.print(diagnosis); err != nil || diagnosis.Ready {
				return err
			}
			return errors.New("not ready: mend the checks that failed, and run doctor again")
		},
	}
	in.addTo(cmd)
	con.addOutputFlag(cmd)
	return cmd
}

// gatherEvidence fails only on the user's own flags and files. What is wrong with the cluster is evidence.
func gatherEvidence(ctx context.Context, con *console, in *inputs) (evidence doctor.Evidence, err error) {
	session, openErr := in.open(ctx, con)
	_, invalid := errors.AsType[usageError](openErr)
	saved, configured := in.cluster.snapshot != "", len(in.policy.paths) > 0
	switch {
	case openErr != nil && (saved || invalid && configured):
		return evidence, openErr
	case saved:
		session.Use = live.Checking
		evidence.Read(ctx, session.Cycle)
		return evidence, evidence.ClusterErr
	}
	prometheus, err := in.prometheus.prometheus()
	if err != nil {
		return evidence, err
	}
	site, err := in.cluster.site(con.in)
	if err != nil {
		return evidence, err
	}
	if !configured && (invalid || apierrors.IsForbidden(openErr)) {
		evidence.PolicyErr = openErr
		standIn := policy.Default()
		standIn.Mode = cmp.Or(policy.Mode(in.policy.mode), standIn.Mode)
		session, openErr = site.Open(ctx, standIn, prometheus, nil)
	}
	evidence.Server = doctor.Ask(ctx, site.Clients(), site.Namespace)
	if evidence.ClusterErr = openErr; openErr == nil {
		session.Use = live.Checking
		evidence.Read(ctx, session.Cycle)
	}
	return evidence, nil
}
