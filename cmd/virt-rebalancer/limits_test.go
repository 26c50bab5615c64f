package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
)

func TestEndlessFilesAreRefused(t *testing.T) {
	fixture.Slow(t)
	const endless = "/dev/zero"
	api := "status --token t --server https://" + serve(t, emptyPrometheus).Listener.Addr().String()
	prometheus := "plan --snapshot ../../internal/source/testdata/dump.yaml --prometheus-url " + serve(t, emptyPrometheus).URL
	for command, want := range map[string]string{
		"plan --snapshot ../../internal/source/testdata/dump.yaml --config ": "2 MiB for a config",
		"rebalance --plan ":                                   "32 MiB for a plan",
		"plan --snapshot ":                                    "512 MiB for a snapshot",
		"status --kubeconfig ":                                "a device is not read as a kubeconfig",
		api + " --certificate-authority ":                     "a device is not read as a credential",
		api + " --client-key /dev/zero --client-certificate ": "a device is not read as a credential",
		"simulate --trace ":                                   "256 MiB",
		prometheus + " --prometheus-token-file ":              "4 MiB for a credential",
		prometheus + " --prometheus-ca-file ":                 "4 MiB for a credential",
		prometheus + " --prometheus-header-file X-Id=":        "4 MiB for a credential",
	} {
		run(t.Context(), "", strings.Fields(command+endless)...).want(t, 2, endless, want)
	}
}

func TestAbsurdConfigsAreRefused(t *testing.T) {
	bombs := "apiVersion: v1\nkind: ConfigMap\ndata:\n"
	for i := range 3 {
		bombs += fmt.Sprintf("  k%d: '{kind: Policy, a: &a %s, b: [%s]}'\n", i, strings.Repeat("x", 10_000), strings.Repeat("*a,", 1000))
	}
	for config, want := range map[string]string{
		bombs: "expand past the limit of 16 MiB",
		"{apiVersion: descheduler/v1alpha2, kind: DeschedulerPolicy, profiles: [{plugins: {balance: {enabled: [HighNodeUtilization]}}, " +
			"pluginConfig: [{name: HighNodeUtilization, args: {thresholds: {cpu: 1e-999999999}}}]}]}": "args: thresholds.cpu: the number is over the limit",
	} {
		run(t.Context(), config, "plan", "--config", "-").want(t, 2, want)
	}
}
