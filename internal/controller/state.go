package controller

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/pause"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source/kube"
	"github.com/virt-rebalancer/virt-rebalancer/internal/telemetry"
)

// A state is what the leader does, and why. The reason goes into a condition and onto the Lease.
type state struct {
	metric          telemetry.State
	reason, message string
}

var (
	acting     = state{telemetry.Acting, kube.StateActing, "workloads are moved as the policy asks"}
	manual     = state{telemetry.Manual, kube.StateManual, "moves are recommended, and made once they are approved"}
	predictive = state{telemetry.Predictive, "Predictive", "the mode is Predictive, so moves are planned and reported, but not made"}
	unmanaged  = state{telemetry.Paused, "Unmanaged", "the managementState is Unmanaged, so nothing is changed"}
	removed    = state{telemetry.Idle, "Removed", "the managementState is Removed, so nothing is moved or tainted"}
	noPolicy   = state{telemetry.Idle, "NoPolicy", "there is no --config, no RebalancePolicy named cluster, and no KubeDescheduler named cluster with a profile"}
	noneValid  = state{telemetry.Idle, "InvalidConfig", "the config is invalid, and there is no earlier one to keep to"}
	stopped    = state{telemetry.Standby, "Stopped", "the controller has shut down"}
	yielding   = state{
		telemetry.Yielding, "DeschedulerEvicting",
		"OpenShift's descheduler is evicting pods, and two balancers would fight. To hand over, either remove its operator " +
			"and its descheduler and softtainter Deployments but keep the KubeDescheduler, " +
			"or set the KubeDescheduler's mode to Predictive and run virt-rebalancer with --mode Automatic",
	}
	unsure = state{telemetry.Yielding, "DeschedulerUnknown", "OpenShift's descheduler may be evicting pods, and two balancers would fight; " + kube.DeschedulerRight}
)

func stateOf(c *settings, order *pause.Pause, descheduler kube.Descheduler) state {
	switch p := c.policy; {
	case c.management() == policy.Removed:
		return removed
	case order != nil:
		return state{telemetry.Paused, kube.StatePaused, order.String()}
	case c.management() == policy.Unmanaged:
		return unmanaged
	case p == nil && c.fault != nil:
		return noneValid
	case p == nil:
		return noPolicy
	case p.Mode == policy.Predictive:
		return predictive
	case descheduler.Evicting:
		return yielding
	case descheduler.MayEvict:
		return unsure
	case p.Mode == policy.Manual:
		return manual
	}
	return acting
}

// acts reports whether cycles change the cluster.
func (s state) acts() bool { return s == acting || s == manual }

// plans reports whether cycles run.
func (s state) plans() bool { return s.acts() || s == predictive }
