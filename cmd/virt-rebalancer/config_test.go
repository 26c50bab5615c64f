package main

import (
	"net/http"
	"os"
	"strings"
	"testing"
)

func TestConfigViewLoadsAgain(t *testing.T) {
	const ceilings = "apiVersion: virt-rebalancer.io/v1alpha1\nkind: RebalancePolicy\nceilings: {cpuPercent: 72.5}\n"
	for _, format := range []string{"yaml", "json"} {
		first := run(t.Context(), ceilings, "config", "view", "-o", format, "--config", "../../examples/hosted-control-planes.yaml", "--config", "-")
		if first.want(t, exitDone); !strings.Contains(first.out, "72.5") || !strings.Contains(first.out, "PrometheusCPUCombined") {
			t.Errorf("want both files' settings, got %s", first.out)
		}
		if again := run(t.Context(), first.out, "config", "view", "-o", format, "--config", "-"); again.out != first.out {
			t.Errorf("want %s\ngot %s%s", first.out, again.out, again.err)
		}
	}
}

func TestConfigViewRefusals(t *testing.T) {
	const slip = "apiVersion: virt-rebalancer.io/v1alpha1\nkind: RebalancePolicy\nceiling: {}\n"
	run(t.Context(), slip, "config", "view", "--config", "-").want(t, exitUsage, "standard input", `did you mean "ceilings"?`)
	run(t.Context(), "", "config", "view", "-o", "table").want(t, exitUsage, "use yaml or json")
	run(t.Context(), "", "config", "veiw").want(t, exitUsage, `unknown command "veiw"`)
}

func TestConfigViewShowsTheClustersPolicy(t *testing.T) {
	const (
		policyPath = "/apis/virt-rebalancer.io/v1alpha1/rebalancepolicies/cluster"
		head       = `{"apiVersion": "virt-rebalancer.io/v1alpha1", "kind": "RebalancePolicy", "metadata": {"name": "cluster"}, "base": "BuiltIn", `
		own        = head + `"managementState": "Managed", "ceilings": {"cpuPercent": 72.5}}`
	)
	for name, c := range map[string]struct {
		api  http.HandlerFunc
		code int
		says []string
	}{
		"its own":  {apiServer(map[string]string{policyPath: own}), exitDone, []string{"the cluster's RebalancePolicy", "cpuPercent: 72.5"}},
		"has none": {apiServer(nil), exitDone, []string{"the built-in one", "PrometheusCPUCombined"}},
		"a stop wins": {
			apiServer(map[string]string{policyPath: own, kubeDeschedulerPath: kubeDescheduler(`"managementState": "Unmanaged"`)}), exitDone,
			[]string{"the cluster's KubeDescheduler, then the cluster's RebalancePolicy", "managementState: Unmanaged", "cpuPercent: 72.5"},
		},
		"a bad value":    {apiServer(map[string]string{policyPath: head + `"cooldown": {"base": "2h", "max": "1h"}}`}), exitUsage, []string{"cooldown.max"}},
		"cannot be read": {answering(http.StatusUnauthorized), exitFailure, nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := run(t.Context(), "", "config", "view", serve(t, c.api).kubeconfigFlag(t))
			if r.want(t, c.code, c.says...); c.code != exitDone && r.out != "" {
				t.Errorf("want no policy in place of the cluster's, got %s", r.out)
			}
		})
	}
}

func TestConfigViewNeedsNoCluster(t *testing.T) {
	run(t.Context(), "", "config", "view").want(t, exitDone, "no cluster is configured", "PrometheusCPUCombined")

	api := serve(t, func(_ http.ResponseWriter, r *http.Request) { t.Errorf("it asked for %s", r.URL) })
	t.Setenv("KUBECONFIG", strings.TrimPrefix(api.kubeconfigFlag(t), "--kubeconfig="))
	run(t.Context(), "", "config", "view", "--config", "../../examples/manual.yaml").want(t, exitDone, "mode: Manual")
	run(t.Context(), "", "config", "view", "--kubeconfig", os.DevNull).want(t, exitDone, "the built-in one", "PrometheusCPUCombined")
}

func TestABareConfigViewOutlivesItsCluster(t *testing.T) {
	t.Setenv("KUBECONFIG", strings.TrimPrefix(serve(t, answering(http.StatusUnauthorized)).kubeconfigFlag(t), "--kubeconfig="))
	run(t.Context(), "", "config", "view").want(t, exitDone, "not the cluster's, which cannot be read", "PrometheusCPUCombined")
}
