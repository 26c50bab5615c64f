package doctor

import "fmt"

func checkLimits(e *exam) (found Findings) {
	kv, limits := e.snapshot.KubeVirt, e.Policy.Limits
	const inKubeVirt = "raise spec.configuration.migrations.%s in the KubeVirt object, or its like in the HyperConverged object that owns it"
	if kv.Installed && kv.PerCluster < 1 {
		found = append(found, failure("KubeVirt allows no migration in the cluster", fmt.Sprintf(inKubeVirt, "parallelMigrationsPerCluster")))
	}
	if kv.Installed && kv.PerNode < 1 {
		found = append(found, failure("KubeVirt allows no migration off a node", fmt.Sprintf(inKubeVirt, "parallelOutboundMigrationsPerNode")))
	}
	for _, limit := range []struct {
		of    string
		value *int
	}{
		{"moves at once", limits.Total},
		{"moves off a node", limits.PerNode},
		{"moves in a namespace", limits.PerNamespace},
		{"migrations an hour", limits.MigrationsPerHour},
	} {
		if limit.value != nil && *limit.value < 1 {
			found = append(found, failure("the policy allows 0 "+limit.of, "raise that limit, or remove it; to only watch, use the mode Predictive"))
		}
	}
	if !kv.Installed {
		return found.or(fine("the policy's limits allow moves"))
	}
	if len(found) == 0 && len(kv.InFlight) >= kv.PerCluster {
		var vms []string
		for _, flight := range kv.InFlight {
			vms = append(vms, flight.VM.String())
		}
		found = append(found, warning(fmt.Sprintf("all %d of KubeVirt's slots are taken, so no migration can start now", kv.PerCluster),
			"wait for these VMs' migrations; 'kubectl get vmim -A' shows whether one is stuck").about(vms))
	}
	return found.or(fine("up to %s at once, and %d off a node", count(lower(kv.PerCluster, limits.Total), "migration"), lower(kv.PerNode, limits.PerNode)))
}

func lower(n int, limit *int) int {
	if limit == nil {
		return n
	}
	return min(n, *limit)
}
