package main

import (
	"cmp"
	"errors"
	"io"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/virt-rebalancer/virt-rebalancer/internal/input"
	"github.com/virt-rebalancer/virt-rebalancer/internal/live"
	"github.com/virt-rebalancer/virt-rebalancer/internal/redact"
)

var errNoCluster = errors.New("no cluster is configured")

// clusterFlags say which cluster to work on.
type clusterFlags struct {
	snapshot   string
	kubeconfig string
	state      string
	overrides  clientcmd.ConfigOverrides
}

func (f *clusterFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.snapshot, "snapshot", "",
		"instead of a cluster, read what 'virt-rebalancer snapshot' or 'kubectl get -o yaml|json' saved at `PATH`: a file, a folder, or - for standard input")
	f.addLiveTo(cmd)
}

// addLiveTo is for a command that has no use for a snapshot.
func (f *clusterFlags) addLiveTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.state, "state-namespace", "",
		"the `NAMESPACE` of the history and the controller's lease (default: POD_NAMESPACE, or else "+live.DefaultNamespace+")")

	var flags pflag.FlagSet
	flags.StringVar(&f.kubeconfig, "kubeconfig", "", "Path to the kubeconfig file, in place of KUBECONFIG and ~/.kube/config")
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	// Balancing is cluster-wide, so the context's namespace narrows nothing. A command that can be narrowed has its own flag.
	names.ContextOverrideFlags.Namespace.LongName = ""
	names.AuthOverrideFlags.Username.LongName, names.AuthOverrideFlags.Password.LongName = "", ""
	clientcmd.BindOverrideFlags(&f.overrides, &flags, names)
	clusterGroup.add(cmd, &flags)
}

// named reports whether a flag says which cluster is meant.
func (f *clusterFlags) named() bool {
	return cmp.Or(f.snapshot, f.kubeconfig, f.overrides.CurrentContext, f.overrides.Context.Cluster, f.overrides.ClusterInfo.Server) != ""
}

func (f *clusterFlags) stateNamespace() string {
	return cmp.Or(f.state, os.Getenv("POD_NAMESPACE"), live.DefaultNamespace)
}

// site makes no request. Unlike kubectl, it does not fall back on localhost:8080.
func (f *clusterFlags) site(stdin io.Reader) (*live.Site, error) {
	namespace := f.stateNamespace()
	if faults := validation.IsDNS1123Label(namespace); len(faults) > 0 {
		return nil, badUsage("%q, from --state-namespace or POD_NAMESPACE, is no namespace's name: %s", namespace, faults[0])
	}
	site, err := f.locate(stdin)
	if err != nil {
		return nil, err
	}
	site.Namespace = namespace
	return site, nil
}

func (f *clusterFlags) locate(stdin io.Reader) (*live.Site, error) {
	if f.snapshot != "" {
		return live.Saved(f.snapshot, stdin), nil
	}
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = f.kubeconfig, nil
	if err := input.Kubeconfig.Check(rules.GetLoadingPrecedence()...); err != nil {
		return nil, usageError{err}
	}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &f.overrides)
	config, err := loader.ClientConfig()
	switch {
	case clientcmd.IsEmptyConfig(err):
		return nil, badUsage("%w: give --kubeconfig or --context, set KUBECONFIG, "+
			"or read a saved cluster with --snapshot; 'virt-rebalancer demo' needs none", errNoCluster)
	case err != nil:
		return nil, badUsage("read the kubeconfig: %s; check --kubeconfig, KUBECONFIG and --context", redact.Quoted(err.Error(), proxiesOf(loader)))
	}
	if err := input.Credential.Check(config.CAFile, config.CertFile, config.KeyFile); err != nil {
		return nil, usageError{err}
	}
	site, err := live.Connect(config)
	if err != nil {
		return nil, usageError{err}
	}
	return site, nil
}

// proxiesOf lists the addresses that client-go quotes when it refuses them.
func proxiesOf(loader clientcmd.ClientConfig) (addresses []string) {
	raw, _ := loader.RawConfig() // a file that cannot be read has none
	for _, cluster := range raw.Clusters {
		addresses = append(addresses, cluster.ProxyURL)
	}
	return addresses
}
