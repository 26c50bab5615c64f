package config_test

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

func withSpec(spec string) config.File {
	const head = "apiVersion: operator.openshift.io/v1\nkind: KubeDescheduler\nmetadata: {name: cluster}\n"
	return config.File{Name: "f.yaml", Data: []byte(head + "spec: {" + spec + "}\n")}
}

func customized(customizations string) config.File {
	return withSpec("profiles: [KubeVirtRelieveAndMigrate], profileCustomizations: {" + customizations + "}")
}

func load(t *testing.T, path string) config.File {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return config.File{Name: path, Data: data}
}

func read(t *testing.T, files ...config.File) policy.Policy {
	t.Helper()
	p, warnings, err := config.Read(files...)
	if err != nil || len(warnings) > 0 {
		t.Fatalf("error %v, warnings %q", err, warnings)
	}
	return p
}

func check[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmp.Exporter(func(reflect.Type) bool { return true })); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// operatorsDefault is the built-in policy, less what it has beyond OpenShift's profiles.
func operatorsDefault() policy.Policy {
	p := policy.Default()
	p.Namespaces.Exclude = []string{"kube-system", "hypershift", "openshift", "openshift-*"}
	p.Goals.NodeAffinity, p.Goals.AntiAffinity = nil, p.Goals.AntiAffinity[1:]
	p.Goals.Load.RelieveMemory, p.Goals.Pending = false, nil
	return p
}

func TestTheExampleIsTheDefault(t *testing.T) {
	example := load(t, "../../examples/hosted-control-planes.yaml")
	check(t, policy.Default(), read(t))
	want := operatorsDefault()
	want.Interval = 30 * time.Second
	check(t, want, read(t, example))

	example.Data = append(example.Data, "status: {readyReplicas: 0}\n---\napiVersion: kyverno.io/v1\nkind: Policy\n"...)
	check(t, want, read(t, example))
}

func TestMemoryIsRelievedUnlessAScoreIsNamed(t *testing.T) {
	for keys, want := range map[string]bool{
		"base: Empty\ngoals: {load: {}}":                                                 true,
		"base: BuiltIn\ngoals: {load: {eagerness: ContentionOnly}}":                      true,
		"base: BuiltIn\ngoals: {load: {relieveMemory: false}}":                           false,
		"base: BuiltIn\ngoals: {load: {profile: PrometheusCPUUsage}}":                    false,
		"base: Empty\ngoals: {load: {query: busy}}":                                      false,
		"base: Empty\ngoals: {load: {profile: PrometheusCPUUsage, relieveMemory: true}}": true,
		"base: Empty\ngoals: {load: {profile: PrometheusMemoryPSIPressure}}":             true,
	} {
		if got := read(t, ownForm(keys)).Goals.Load.LooksAtMemory(); got != want {
			t.Errorf("%q: looks at memory %t, want %t", keys, got, want)
		}
	}
}

func TestOperatorDefaults(t *testing.T) {
	p := read(t, withSpec("profiles: [KubeVirtRelieveAndMigrate]"))
	check(t, policy.Predictive, p.Mode)
	check(t, policy.Managed, p.Management)
	check(t, threshold.CPUMemoryCombined, p.Goals.Load.Profile)
	check(t, threshold.Rule{Deviation: true, High: 0.1}, p.Goals.Load.Thresholds)
}

func TestTopologyAlone(t *testing.T) {
	want := policy.Base()
	want.Mode, want.Management = policy.Predictive, policy.Removed
	want.Namespaces = policy.Namespaces{Include: []string{"shop"}, Exclude: operatorsDefault().Namespaces.Exclude}
	scope := policy.Scope{Protect: policy.Protections{LocalStorage: true, Priority: new(int32(1000))}}
	want.Goals.TopologySpread = []policy.TopologySpread{{Scope: scope, Hard: true}}
	want.Goals.Duplicates = []policy.Duplicates{{Scope: scope}}
	check(t, want, read(t, withSpec(`profiles: [TopologyAndDuplicates, EvictPodsWithPVC], managementState: Removed,
  profileCustomizations: {thresholdPriority: 1000, namespaces: {included: [shop]}}`)))
}

func TestLimitsAndCooldown(t *testing.T) {
	p := read(t, withSpec("profiles: [KubeVirtRelieveAndMigrate], evictionLimits: {total: 0}"))
	check(t, policy.Limits{Total: new(0), PerNode: new(2), PlanSize: 100, PlanningTime: 20 * time.Second}, p.Limits)
	p = read(t, customized("devMigrationCooldown: 1m, devMaxMigrationCooldown: 0s, devMigrationHistoryWindow: 2h"))
	check(t, policy.Cooldown{Base: time.Minute, Max: 6 * time.Hour, Window: 2 * time.Hour}, p.Cooldown)
}

func TestThresholds(t *testing.T) {
	for setting, want := range map[string]threshold.Rule{
		"devDeviationThresholds: Low":              {Deviation: true, Low: 0.1, High: 0.1},
		"devDeviationThresholds: Medium":           {Deviation: true, Low: 0.2, High: 0.2},
		"devDeviationThresholds: High":             {Deviation: true, Low: 0.3, High: 0.3},
		"devDeviationThresholds: AsymmetricLow":    {Deviation: true, High: 0.1},
		"devDeviationThresholds: AsymmetricMedium": {Deviation: true, High: 0.2},
		"devDeviationThresholds: AsymmetricHigh":   {Deviation: true, High: 0.3},
		"devLowNodeUtilizationThresholds: Low":     {Low: 0.1, High: 0.3},
		"devLowNodeUtilizationThresholds: Medium":  {Low: 0.2, High: 0.5},
		"devLowNodeUtilizationThresholds: High":    {Low: 0.4, High: 0.7},
		"devLowNodeUtilizationThresholds: ''":      {Deviation: true, Low: 0.2, High: 0.5},
	} {
		t.Run(setting, func(t *testing.T) { check(t, want, read(t, customized(setting)).Goals.Load.Thresholds) })
	}
}

func TestUtilizationProfiles(t *testing.T) {
	for value, want := range map[string]policy.Load{
		"PrometheusCPUUsage":                    {Profile: threshold.CPUUsage},
		"PrometheusCPUPSIPressure":              {Profile: threshold.CPUPressure},
		"PrometheusCPUPSIPressureByUtilization": {Profile: threshold.CPUPressureByUtilization},
		"PrometheusMemoryPSIPressure":           {Profile: threshold.MemoryPressure},
		"PrometheusIOPSIPressure":               {Profile: threshold.IOPressure},
		"PrometheusCPUCombined":                 {Profile: threshold.CPUCombined},
		"PrometheusCPUMemoryCombinedProfile":    {Profile: threshold.CPUMemoryCombined},
		"query:node_load1 / 64":                 {Profile: threshold.Query, Query: "node_load1 / 64"},

		"query: descheduler:combined_utilization_and_pressure:avg1m": {Profile: threshold.CPUCombined},
	} {
		t.Run(value, func(t *testing.T) {
			got := read(t, customized("devActualUtilizationProfile: '"+value+"'")).Goals.Load
			check(t, want, policy.Load{Profile: got.Profile, Query: got.Query})
		})
	}
}

func TestTheLaterFileWinsAndExclusionsAddUp(t *testing.T) {
	p := read(t, customized("namespaces: {excluded: [a]}"),
		withSpec("mode: Automatic, profiles: [TopologyAndDuplicates], profileCustomizations: {namespaces: {excluded: [b]}}"))
	check(t, policy.Automatic, p.Mode)
	check(t, nil, p.Goals.Load)
	check(t, append(operatorsDefault().Namespaces.Exclude, "a", "b"), p.Namespaces.Exclude)
}

func TestSettingsWithoutEffectAreNamed(t *testing.T) {
	for field, file := range map[string]config.File{
		"devEnableSoftTainter":           customized("devEnableSoftTainter: false"),
		"devEnableEvictionsInBackground": customized("devEnableEvictionsInBackground: true"),
		"devDeviationThresholds":         withSpec("profiles: [TopologyAndDuplicates], profileCustomizations: {devDeviationThresholds: Low}"),
		"podLifetime":                    customized("podLifetime: 1h"),
		"spec.logLevel":                  withSpec("profiles: [TopologyAndDuplicates], logLevel: Debug"),
		"spec.profiles":                  withSpec("profiles: [EvictPodsWithPVC]"),
	} {
		if _, warnings, err := config.Read(file); err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], field+": ") {
			t.Errorf("%s: error %v, warnings %q", field, err, warnings)
		}
	}
}

func TestRefusals(t *testing.T) {
	text := func(s string) config.File { return config.File{Name: "f.yaml", Data: []byte(s)} }
	for want, file := range map[string]config.File{
		`unknown field "spec.profileCustomizations.devDeviation"`:                  customized("devDeviation: Low"),
		`spec.mode: unknown value "automatic"; did you mean "Automatic"?`:          withSpec("mode: automatic"),
		`spec.managementState: unknown value "On"`:                                 withSpec("managementState: 'On'"),
		"spec.profiles: name at least one":                                         withSpec(""),
		`spec.profiles[0]: unknown value "Spread"`:                                 withSpec("profiles: [Spread]"),
		"EvictPodsWithPVC is listed twice":                                         withSpec("profiles: [EvictPodsWithPVC, EvictPodsWithPVC]"),
		"SoftTopologyAndDuplicates conflicts with TopologyAndDuplicates":           withSpec("profiles: [TopologyAndDuplicates, SoftTopologyAndDuplicates]"),
		"DevKubeVirtRelieveAndMigrate conflicts with KubeVirtRelieveAndMigrate":    withSpec("profiles: [KubeVirtRelieveAndMigrate, DevKubeVirtRelieveAndMigrate]"),
		"spec.deschedulingIntervalSeconds: want 1 or more":                         withSpec("deschedulingIntervalSeconds: 0"),
		"spec.deschedulingIntervalSeconds: want a number":                          withSpec("deschedulingIntervalSeconds: 30s"),
		"spec.evictionLimits.node: want 0 or more":                                 withSpec("evictionLimits: {node: -1}"),
		"conflicts with devLowNodeUtilizationThresholds":                           customized("devDeviationThresholds: Low, devLowNodeUtilizationThresholds: Low"),
		`devDeviationThresholds: unknown value ""`:                                 customized("devDeviationThresholds: ''"),
		`devActualUtilizationProfile: unknown value "Query"`:                       customized("devActualUtilizationProfile: Query"),
		"want PromQL after query:":                                                 customized("devActualUtilizationProfile: 'query: '"),
		"set included or excluded, not both":                                       customized("namespaces: {included: [a], excluded: [b]}"),
		"included[0]: openshift-dns is protected":                                  customized("namespaces: {included: [openshift-dns]}"),
		`"a[" is not a namespace`:                                                  customized("namespaces: {excluded: ['a[']}"),
		`"a, b" is not a namespace`:                                                customized("namespaces: {excluded: ['a, b']}"),
		"devMigrationCooldown: time: invalid duration":                             customized("devMigrationCooldown: soon"),
		"devMigrationHistoryWindow: want a positive duration":                      customized("devMigrationHistoryWindow: -1h"),
		"devMaxMigrationCooldown: 1m0s is below":                                   customized("devMaxMigrationCooldown: 1m"),
		"thresholdPriority: want at most":                                          customized("thresholdPriority: 2000000001"),
		"no policy found, only Secret":                                             text("apiVersion: v1\nkind: Secret"),
		`apiVersion: want operator.openshift.io/v1, got "v1"`:                      text("apiVersion: v1\nkind: KubeDescheduler"),
		`apiVersion: want operator.openshift.io/v1, got "operator.openshift.io/v2`: text("apiVersion: operator.openshift.io/v2\nkind: KubeDescheduler"),
	} {
		if _, _, err := config.Read(file); err == nil || !strings.HasPrefix(err.Error(), "f.yaml: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want the file's name and %q", err, want)
		}
	}
}

func TestAnUnknownFieldOfTheClustersOwnObjectIsAWarning(t *testing.T) {
	const known = "mode: Automatic, profiles: [KubeVirtRelieveAndMigrate], evictionLimits: {total: 0%s}, profileCustomizations: {devMigrationCooldown: 1m%s}%s"
	newer := withSpec(fmt.Sprintf(known, ", zone: 1", ", devNewKnob: {a: b}", ", tolerations: []"))
	if _, _, err := config.Read(newer); err == nil {
		t.Error("a file with unknown fields was accepted")
	}
	newer.FromCluster = true
	for _, later := range [][]config.File{nil, {withSpec("deschedulingIntervalSeconds: 9")}} {
		p, warnings := warningsOf(t, append([]config.File{newer}, later...)...)
		check(t, read(t, append([]config.File{withSpec(fmt.Sprintf(known, "", "", ""))}, later...)...), p)
		wantMention(t, warnings, "spec.evictionLimits.zone", "spec.profileCustomizations.devNewKnob", "spec.tolerations", "has no effect")
	}
	for _, spec := range []string{"profiles: [Newer]", "profiles: [AffinityAndTaints], evictionLimits: {total: many}"} {
		bad := withSpec(spec)
		bad.FromCluster = true
		if _, _, err := config.Read(bad); err == nil {
			t.Errorf("%s was accepted", spec)
		}
	}
}
