package doctor

import (
	"fmt"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source/kube"
)

func checkBalancers(e *exam) (found Findings) {
	switch {
	case e.Server == nil:
		found = append(found, skipped("a snapshot does not say whether OpenShift's descheduler or virt-rebalancer's controller is acting", "run doctor against the cluster"))
	case e.Server.deschedulerErr != nil:
		found = append(found, explained(Skipped, e.Server.deschedulerErr.Error(), "check the API server's health"))
	default:
		found = e.activeRivals()
	}
	if pods := e.deschedulerPods(); len(pods) > 0 {
		found = append(found, warning("a descheduler is installed, and may undo moves; virt-rebalancer does not yield to it",
			"remove it, or run it with --dry-run").about(pods))
	}
	if len(found) == 0 && slices.ContainsFunc(e.Server.denied, func(r right) bool { return r.purpose == toSeeRival }) {
		return Findings{skipped("this user may not see other balancers", "grant what the rights check lists")}
	}
	return found.or(fine("no other balancer is at work"))
}

func (e *exam) activeRivals() (found Findings) {
	descheduler, declining := e.Server.descheduler, failure
	if e.Policy.Mode == policy.Predictive {
		declining = warning
	}
	if descheduler.Evicting {
		found = append(found, declining("OpenShift's descheduler is evicting pods, and virt-rebalancer declines to act beside it",
			"set its KubeDescheduler's mode to Predictive, then run with --mode Automatic"))
	}
	if descheduler.MayEvict {
		found = append(found, declining("OpenShift's descheduler may be evicting pods, so virt-rebalancer declines to act", kube.DeschedulerRight))
	}
	taints := e.Policy.Goals.Load != nil && e.Policy.Goals.Load.SoftTaints
	if descheduler.MayTaint && taints {
		found = append(found, warning("OpenShift's descheduler operator may manage the soft taints, so they are left alone", kube.DeschedulerRight))
	}
	if descheduler.Tainting && taints {
		found = append(found, warning("OpenShift's descheduler operator manages the soft taints, so they are left to it",
			"to hand them over, stop the operator and its Deployment softtainter"))
	}
	if name := e.Server.controller; name != "" {
		found = append(found, warning(fmt.Sprintf("the virt-rebalancer controller (%s) is acting, so 'rebalance' declines", name),
			"leave the work to it, or first set its policy's managementState to Unmanaged"))
	}
	return found
}

// deschedulerPods goes by the labels of the descheduler's chart and manifests. Finished pods count, as it is often a CronJob.
func (e *exam) deschedulerPods() (pods []string) {
	for _, pod := range e.Input.Objects.Pods {
		named := pod.Labels["app.kubernetes.io/name"] == "descheduler" || pod.Labels["app"] == "descheduler"
		if named && pod.Namespace != operatorNamespace {
			pods = append(pods, pod.Namespace+"/"+pod.Name)
		}
	}
	slices.Sort(pods)
	return pods
}
