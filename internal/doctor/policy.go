package doctor

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

func checkPolicy(e *exam) (found Findings) {
	switch {
	case e.PolicyErr != nil:
		f := explained(Failed, e.PolicyErr.Error(), "mend the cluster's KubeDescheduler, or give --config")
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
	for _, text := range slices.Concat(e.Policy.Warnings, e.Input.Warnings) {
		found = append(found, warning(text, "every plan will repeat this until its cause is mended; 'config view' shows the policy as it was read"))
	}
	return found
}
