package main

import (
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// onlyFlags narrow what may move.
type onlyFlags struct{ namespace, selector string }

func (f *onlyFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVarP(&f.namespace, "namespace", "n", "", "move only what is in this `NAMESPACE`; all else still counts for fit and spread")
	cmd.Flags().StringVarP(&f.selector, "selector", "l", "", "move only the VMs and pods whose labels match this `SELECTOR`, such as tier=web")
}

func (f *onlyFlags) only() (policy.Only, error) {
	only := policy.Only{Namespace: f.namespace}
	if faults := validation.IsDNS1123Label(f.namespace); f.namespace != "" && len(faults) > 0 {
		return only, badUsage("--namespace %q is no namespace's name: %s", f.namespace, faults[0])
	}
	if f.selector == "" {
		return only, nil
	}
	var err error
	if only.Selector, err = labels.Parse(f.selector); err != nil {
		return only, badUsage("--selector %q: %w; write it as for kubectl, such as tier=web", f.selector, err)
	}
	return only, nil
}
