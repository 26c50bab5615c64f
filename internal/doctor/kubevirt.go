package doctor

import "fmt"

func checkKubeVirt(e *exam) (found Findings) {
	kv := e.snapshot.KubeVirt
	if !kv.Installed {
		return Findings{warning("KubeVirt is not installed, so only pods are balanced", "if you expected VMs, check --context, or what the snapshot holds")}
	}
	version := "of unknown version"
	if objects := e.Input.Objects.KubeVirts; len(objects) > 0 && objects[0].Status.ObservedKubeVirtVersion != "" {
		version = objects[0].Status.ObservedKubeVirtVersion
	} else {
		found = append(found, warning("no KubeVirt object reports a version", "check that 'kubectl get kubevirt -A' shows it as Deployed, and that a snapshot includes it"))
	}
	if !kv.Pins {
		return append(found, warning(
			fmt.Sprintf("KubeVirt %s cannot pin a destination, so the scheduler chooses it, steered only by soft taints", version),
			"upgrade to KubeVirt v1.6 or later"))
	}
	found = found.or(fine("KubeVirt %s can pin a migration's destination", version))
	var unpinnable []string
	for _, n := range e.nodes {
		if !n.Pinnable {
			unpinnable = append(unpinnable, n.Name)
		}
	}
	if len(unpinnable) > 0 {
		found = append(found, warning("no migration can be pinned to "+count(len(unpinnable), "node"),
			"give each node a kubernetes.io/hostname label that no other has").about(unpinnable))
	}
	return found
}
