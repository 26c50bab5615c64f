// Package controller runs cycles for ever, under a config that may change at any time.
//
// Only the holder of the Lease acts, and it stops as soon as it cannot renew it.
// While nothing changes, the Lease is all that is written.
package controller

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"

	"github.com/virt-rebalancer/virt-rebalancer/internal/api"
	"github.com/virt-rebalancer/virt-rebalancer/internal/capacity"
	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
	"github.com/virt-rebalancer/virt-rebalancer/internal/cycle"
	"github.com/virt-rebalancer/virt-rebalancer/internal/live"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/telemetry"
)

const (
	// stepTimeout allows for the first listing of a large cluster, and for a slow Prometheus.
	stepTimeout = 5 * time.Minute
	// wedgedAfter leaves a step that has timed out the time to finish its writes.
	wedgedAfter = 2 * stepTimeout
)

// Monitor hears what the controller does.
type Monitor interface {
	cycle.Observer
	Cycled(took time.Duration, err error)
	Assessed(r *capacity.Report)
	SetState(state telemetry.State)
	SetConfigValid(valid bool)
	// SetRecommendation is given the plan that is open for approval, or nil.
	SetRecommendation(open *api.RebalancePlan)
}

// Options are what a controller is made from.
type Options struct {
	// Site must be a running cluster.
	Site       *live.Site
	Prometheus *live.Prometheus
	// Files reads the config files as they are now. They merge after the cluster's KubeDescheduler and RebalancePolicy.
	Files func(context.Context) ([]config.File, error)
	// Mode, if set, overrides the policy's.
	Mode policy.Mode
	// Interval, if set, overrides the policy's.
	Interval time.Duration
	// DryRun leaves the soft taints alone even where the policy asks to take them off. Set Mode to Predictive with it.
	DryRun bool
	// Namespace holds the Lease.
	Namespace string
	Election  Election
	Monitor   Monitor
	// Progress hears of each move, to log it.
	Progress cycle.Observer
	Log      *zap.Logger
}

// Controller balances one cluster.
type Controller struct {
	Options
	lease  *lease
	events record.EventRecorder
	// config outlives a term as leader, so that the last good policy does too.
	config settings
	// busySince is when the step in progress began, and nil between steps.
	busySince atomic.Pointer[time.Time]
}

// New checks the options, and makes no request.
func New(options Options) (*Controller, error) {
	lease, err := newLease(options.Site.Clients().Kube.CoordinationV1().Leases(options.Namespace), options.Namespace, options.Election)
	if err != nil {
		return nil, err
	}
	return &Controller{Options: options, lease: lease, config: settings{mode: options.Mode, interval: options.Interval}}, nil
}

// Run works until ctx is done. Its error says what could not be tidied up then.
func (c *Controller) Run(ctx context.Context) error {
	broadcaster := record.NewBroadcaster()
	defer broadcaster.Shutdown()
	broadcaster.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: c.Site.Clients().Kube.CoreV1().Events("")})
	c.events = broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "virt-rebalancer"})

	c.Monitor.SetConfigValid(true)
	c.Monitor.SetState(telemetry.Standby)
	if !c.Election.Enabled {
		defer c.lease.advertise(ctx)()
		return c.lead(ctx, context.WithoutCancel(ctx))
	}
	for {
		c.Log.Info("standing by for the Lease", zap.String("namespace", c.Namespace), zap.String("identity", c.lease.identity))
		err := c.lease.hold(ctx, func(term context.Context) error { return c.lead(ctx, term) })
		if ctx.Err() != nil {
			return err
		}
		c.Log.Warn("lost the Lease, and stopped acting")
		c.Monitor.SetState(telemetry.Standby)
	}
}

// Healthy fails if the loop is wedged. An API server or a Prometheus that is down is no reason for a restart.
func (c *Controller) Healthy() error {
	if since := c.busySince.Load(); since != nil && time.Since(*since) > wedgedAfter {
		return fmt.Errorf("a cycle has been running for %s", time.Since(*since).Round(time.Second))
	}
	return nil
}

// Ready fails until the controller could take over: a standby is ready.
func (c *Controller) Ready() error {
	if c.Election.Enabled && !c.lease.reached.Load() {
		return errors.New("the Lease has not been read or made yet; the log says why")
	}
	return nil
}
