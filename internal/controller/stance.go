package controller

import (
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source"
	"github.com/virt-rebalancer/virt-rebalancer/internal/telemetry"
)

// A stance is what the leader does, and why. The reason goes into a condition and onto the Lease.
type stance struct {
	state           telemetry.State
	reason, message string
}

var (
	acting     = stance{telemetry.Acting, source.StateActing, "workloads are moved as the policy asks"}
	predictive = stance{telemetry.Predictive, "Predictive", "the mode is Predictive, so moves are planned and reported, but not made"}
	unmanaged  = stance{telemetry.Paused, "Unmanaged", "the managementState is Unmanaged, so nothing is changed"}
	removed    = stance{telemetry.Idle, "Removed", "the managementState is Removed, so nothing is moved or tainted"}
	noPolicy   = stance{telemetry.Idle, "NoPolicy", "there is no --config, and no KubeDescheduler named cluster with a profile"}
	noneValid  = stance{telemetry.Idle, "InvalidConfig", "the config is invalid, and there is no earlier one to keep to"}
	stopped    = stance{telemetry.Standby, "Stopped", "the controller has shut down"}
	yielding   = stance{
		telemetry.Yielding, "DeschedulerEvicting",
		"OpenShift's descheduler is evicting pods, and two balancers would fight. To hand over, either remove its operator " +
			"and its descheduler and softtainter Deployments but keep the KubeDescheduler, " +
			"or set the KubeDescheduler's mode to Predictive and run virt-rebalancer with --mode Automatic",
	}
	unsure = stance{telemetry.Yielding, "DeschedulerUnknown", "OpenShift's descheduler may be evicting pods, and two balancers would fight; " + source.RivalRight}
)

func stanceOf(c *config, rival source.Rival) stance {
	switch p := c.policy; {
	case p == nil && c.fault != nil:
		return noneValid
	case p == nil:
		return noPolicy
	case p.Management == policy.Removed:
		return removed
	case p.Management == policy.Unmanaged:
		return unmanaged
	case p.Mode == policy.Predictive:
		return predictive
	case rival.Evicting:
		return yielding
	case rival.MayEvict:
		return unsure
	}
	return acting
}

// plans reports whether cycles run.
func (s stance) plans() bool { return s == acting || s == predictive }
