package doctor

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/api"
	"github.com/virt-rebalancer/virt-rebalancer/internal/pause"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

func checkPolicy(e *exam) (found Findings) {
	switch {
	case e.PolicyErr != nil:
		f := explained(Failed, e.PolicyErr.Error(), "mend the cluster's RebalancePolicy or KubeDescheduler, or give --config")
		f.Message += " (the other checks assume the built-in policy)"
		found = append(found, f)
	case e.Policy.Mode == "":
		return Findings{skipped("the policy was not read", "mend what the cluster check says")}
	case e.Policy.Management != policy.Managed:
		found = append(found, warning(fmt.Sprintf("its managementState is %s, so nothing moves", e.Policy.Management), "set it to Managed"))
	case reflect.ValueOf(e.Policy.Goals).IsZero():
		found = append(found, failure("it enables no goal, so nothing moves", "add a profile or a goal to the config"))
	default:
		found = append(found, fine("it is valid, and its mode is %s", e.Policy.Mode))
	}
	if order := pause.In(e.Input.Objects.Namespaces, e.Input.Now); order != nil {
		found = append(found, warning(order.String(), "run 'virt-rebalancer resume' once its cause has passed"))
	}
	if e.Server != nil && e.Server.lacks(api.Plans) && e.Policy.HasMode(policy.Manual) {
		found = append(found, failure("it asks for approval, but the cluster lacks the CRD of RebalancePlan, so the controller can recommend nothing",
			"install the chart with crd.own=true, or run 'kubectl apply -k deploy/api'"))
	}
	for _, text := range slices.Concat(e.Policy.Warnings, e.Input.Warnings) {
		found = append(found, warning(text, "every plan will repeat this until its cause is mended; 'config view' shows the policy as it was read"))
	}
	return found
}
