package doctor

import "fmt"

func checkCluster(e *exam) Findings {
	switch {
	case e.ClusterErr != nil:
		return Findings{explained(Failed, e.ClusterErr.Error(), "check the API server's health, and --kubeconfig and --context")}
	case len(e.nodes) < 2:
		return Findings{failure(
			fmt.Sprintf("a move takes two Ready nodes that the policy selects, and there are %d among %d", len(e.nodes), len(e.snapshot.Nodes)),
			"check the policy's node selector, and that the hosts are Ready and labelled kubevirt.io/schedulable=true")}
	}
	return Findings{fine("%d of %s are Ready and selected; %s in all", len(e.nodes), count(len(e.snapshot.Nodes), "node"), count(len(e.vms), "VM"))}
}
