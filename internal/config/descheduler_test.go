package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

// evictorDefaults is what the DefaultEvictor protects when it is given no arguments.
var evictorDefaults = policy.Scope{Protect: policy.Protections{LocalStorage: true, Priority: new(int32(2_000_000_000))}}

func yamlFile(text string) config.File { return config.File{Name: "f.yaml", Data: []byte(text)} }

func deschedulerFile(body string) config.File {
	return yamlFile("apiVersion: descheduler/v1alpha2\nkind: DeschedulerPolicy\n" + body)
}

func profileWith(plugin, args, evictor string) string {
	point := "deschedule"
	switch {
	case strings.Contains(plugin, "Utilization"), strings.Contains(plugin, "Duplicates"), strings.Contains(plugin, "Spread"):
		point = "balance"
	case plugin == "KubevirtMigrationAware":
		point = "filter"
	}
	return "{name: p, pluginConfig: [{name: " + plugin + ", args: {" + args + "}}, {name: DefaultEvictor, args: {" + evictor + "}}], " +
		"plugins: {" + point + ": {enabled: [" + plugin + "]}}}"
}

func withPlugin(plugin, args string) config.File {
	return deschedulerFile("profiles: [" + profileWith(plugin, args, "") + "]\n")
}

func withEvictor(args string) config.File {
	return deschedulerFile("profiles: [" + profileWith("RemoveFailedPods", "", args) + "]\n")
}

func withTopLevel(text string) config.File {
	return yamlFile(string(withPlugin("RemoveDuplicates", "").Data) + text)
}

func readWarned(t *testing.T, files ...config.File) policy.Policy {
	t.Helper()
	p, _, err := config.Read(files...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestEachPluginBecomesItsGoal(t *testing.T) {
	s := evictorDefaults
	type rules = map[corev1.ResourceName]threshold.Rule
	for call, want := range map[[2]string]policy.Goals{
		{"RemoveDuplicates", "excludeOwnerKinds: [Job]"}:    {Duplicates: []policy.Duplicates{{Scope: s, ExcludeOwnerKinds: []string{"Job"}}}},
		{"RemovePodsViolatingInterPodAntiAffinity", ""}:     {AntiAffinity: []policy.AntiAffinity{{Scope: s, Required: true}}},
		{"RemovePodsViolatingTopologySpreadConstraint", ""}: {TopologySpread: []policy.TopologySpread{{Scope: s, Hard: true}}},
		{"RemovePodsViolatingTopologySpreadConstraint", "constraints: [ScheduleAnyway]"}: {
			TopologySpread: []policy.TopologySpread{{Scope: s, Soft: true}}, AntiAffinity: []policy.AntiAffinity{{Scope: s, Preferred: true}},
		},
		{"RemovePodsViolatingNodeAffinity", "nodeAffinityType: [preferredDuringSchedulingIgnoredDuringExecution]"}: {
			NodeAffinity: []policy.NodeAffinity{{Scope: s, Preferred: true}},
		},
		{"RemovePodsViolatingNodeTaints", "includePreferNoSchedule: true, excludedTaints: [a=b]"}: {
			Taints: []policy.Taints{{Scope: s, PreferNoSchedule: true, Excluded: []string{"a=b"}}},
		},
		{"PodLifeTime", "maxPodLifeTimeSeconds: 60, states: [Pending], exitCodes: [2], ownerKinds: {exclude: [Job]}, " +
			"includingEphemeralContainers: true, conditions: [{type: Ready, status: 'False', minTimeSinceLastTransitionSeconds: 5}]"}: {
			Lifetime: []policy.Lifetime{{
				Scope: s, MaxAge: new(time.Minute), States: []string{"Pending"}, ExitCodes: []int32{2}, ExcludeOwnerKinds: []string{"Job"},
				EphemeralContainers: true, Conditions: []policy.PodCondition{{Type: "Ready", Status: "False", MinAge: 5 * time.Second}},
			}},
		},
		{"RemovePodsHavingTooManyRestarts", "podRestartThreshold: 7, includingInitContainers: true, states: [Running]"}: {
			Restarts: []policy.Restarts{{Scope: s, Threshold: 7, InitContainers: true, States: []string{"Running"}}},
		},
		{"RemoveFailedPods", "reasons: [OutOfcpu]"}:      {FailedPods: []policy.FailedPods{{Scope: s, MinAge: time.Hour, Reasons: []string{"OutOfcpu"}}}},
		{"RemoveFailedPods", "minPodLifetimeSeconds: 0"}: {FailedPods: []policy.FailedPods{{Scope: s}}},
		{"LowNodeUtilization", "thresholds: {a.io/gpu: 20}, targetThresholds: {a.io/gpu: 70}, numberOfNodes: 2, evictionLimits: {node: 3}"}: {
			Load: &policy.Load{Scope: s, Source: policy.Requests, Resources: rules{"a.io/gpu": {Low: 0.2, High: 0.7}}, MoreCoolNodesThan: 2, PerNode: new(3), MinGain: 0.03},
		},
		{"LowNodeUtilization", "thresholds: {cpu: 20}, targetThresholds: {cpu: 10}, useDeviationThresholds: true, metricsUtilization: {metricsServer: true}"}: {
			Load: &policy.Load{Scope: s, Source: policy.MetricsServer, Resources: rules{"cpu": {Low: 0.2, High: 0.1, Deviation: true}}, MinGain: 0.03},
		},
		{"LowNodeUtilization", "thresholds: {MetricResource: 30}, targetThresholds: {MetricResource: 70}, metricsUtilization: {source: Prometheus, prometheus: {query: up}}"}: {
			Load: &policy.Load{Scope: s, Source: policy.Prometheus, Profile: threshold.Query, Query: "up", Thresholds: threshold.Rule{Low: 0.3, High: 0.7}, MinGain: 0.03},
		},
		{"HighNodeUtilization", "thresholds: {memory: 20}, numberOfNodes: 1, evictionModes: [OnlyThresholdingResources]"}: {
			Compact: &policy.Compact{Scope: s, Below: map[corev1.ResourceName]float64{"memory": 0.2}, MoreUnderusedNodesThan: 1, OnlyRequesting: true},
		},
	} {
		t.Run(call[0], func(t *testing.T) { check(t, want, readWarned(t, withPlugin(call[0], call[1])).Goals) })
	}
}

func TestEvictorProtections(t *testing.T) {
	critical, flipped := evictorDefaults.Protect.Priority, policy.Protections{PVC: true, WithoutBudget: true, EvictDaemonSetPods: true, EvictFailedBarePods: true}
	for args, want := range map[string]policy.Protections{
		"evictLocalStoragePods: true, evictDaemonSetPods: true, evictSystemCriticalPods: true, evictFailedBarePods: true, " +
			"ignorePvcPods: true, ignorePodsWithoutPDB: true": flipped,
		"podProtections: {defaultDisabled: [PodsWithLocalStorage, DaemonSetPods, SystemCriticalPods, FailedBarePods], " +
			"extraEnabled: [PodsWithPVC, PodsWithoutPDB, PodsWithResourceClaims]}": flipped,
		"podProtections: {extraEnabled: [PodsWithPVC], config: {PodsWithPVC: {protectedStorageClasses: [{name: fast}]}}}": {
			LocalStorage: true, PVC: true, StorageClasses: []string{"fast"}, Priority: critical,
		},
		"priorityThreshold: {name: high}, minReplicas: 2, minPodAge: 5m, noEvictionPolicy: Mandatory": {
			LocalStorage: true, PriorityClass: "high", MinReplicas: 2, MinAge: 5 * time.Minute, PreferNoEviction: true,
		},
	} {
		check(t, want, read(t, withEvictor(args)).Goals.FailedPods[0].Scope.Protect)
	}
}

func TestEachProfileHasItsOwnEvictor(t *testing.T) {
	first := profileWith("RemoveDuplicates", "labelSelector: {matchLabels: {a: b}}, namespaces: {exclude: [shop]}",
		"nodeSelector: c=d, labelSelector: {matchLabels: {e: f}}, namespaceLabelSelector: {matchLabels: {g: h}}")
	goals := read(t, deschedulerFile("profiles: ["+first+", "+profileWith("RemoveDuplicates", "", "")+"]")).Goals.Duplicates
	s := goals[0].Scope
	check(t, []string{"a=b", "c=d", "e=f", "g=h", "shop"},
		[]string{s.Selector.String(), s.Destinations.String(), s.Protect.Unless.String(), s.NamespaceSelector.String(), s.Namespaces.Exclude[0]})
	check(t, evictorDefaults, goals[1].Scope)
}

func TestDeschedulerPolicySettings(t *testing.T) {
	p := read(t, withTopLevel(`nodeSelector: a=b
maxNoOfPodsToEvictTotal: 0
maxNoOfPodsToEvictPerNode: 1
maxNoOfPodsToEvictPerNamespace: 2
gracePeriodSeconds: 30
metricsProviders: [{source: Prometheus, prometheus: {url: "https://p.example", authToken: {secretReference: {namespace: m, name: s}}}}]`))
	check(t, policy.Automatic, p.Mode)
	check(t, "a=b", p.Nodes.String())
	check(t, policy.Limits{Total: new(0), PerNode: new(1), PerNamespace: new(2), PlanSize: 100, PlanningTime: 20 * time.Second}, p.Limits)
	check(t, new(30*time.Second), p.GracePeriod)
	check(t, policy.PrometheusAccess{URL: "https://p.example", TokenSecret: types.NamespacedName{Namespace: "m", Name: "s"}}, p.Prometheus)
	p = readWarned(t, withPlugin("KubevirtMigrationAware", "migrationCooldown: 1m, migrationHistoryWindow: 2h"))
	check(t, policy.Cooldown{Base: time.Minute, Max: 6 * time.Hour, Window: 2 * time.Hour}, p.Cooldown)
}

func TestConfigMapsAndChartValuesReadLikeTheFile(t *testing.T) {
	plain := withPlugin("RemoveDuplicates", "")
	want, values := read(t, plain), "deschedulerPolicy: {profiles: ["+profileWith("RemoveDuplicates", "", "")+"]}\n"
	check(t, want, read(t, yamlFile("apiVersion: v1\nkind: ConfigMap\ndata:\n  notes: '{'\n  policy.yaml: |\n    "+
		strings.ReplaceAll(string(plain.Data), "\n", "\n    "))))
	check(t, want, read(t, yamlFile(values)))
	want.Mode, want.Interval = policy.Predictive, 5*time.Minute
	check(t, want, readWarned(t, yamlFile(values+"kind: Deployment\ndeschedulingInterval: 5m\ncmdOptions: {v: 3, dry-run: }")))
}

func TestFilesMergeByTheFieldsThatTheySet(t *testing.T) {
	first := withSpec("mode: Automatic, profiles: [SoftTopologyAndDuplicates], profileCustomizations: {thresholdPriority: 5}")
	check(t, read(t, first), read(t, first, withSpec("logLevel: Normal")))

	p := read(t, first, withSpec("profiles: [AffinityAndTaints]"))
	check(t, nil, p.Goals.Duplicates)
	check(t, new(int32(5)), p.Goals.Taints[0].Scope.Protect.Priority)

	p = read(t, first, withPlugin("RemoveFailedPods", ""), withPlugin("RemovePodsViolatingInterPodAntiAffinity", ""),
		deschedulerFile("maxNoOfPodsToEvictTotal: 3"))
	want := read(t, first).Goals
	want.AntiAffinity = append(want.AntiAffinity, policy.AntiAffinity{Scope: evictorDefaults, Required: true})
	check(t, want, p.Goals)
	check(t, new(3), p.Limits.Total)
}

func TestDeschedulerSettingsWithoutEffectAreNamed(t *testing.T) {
	for want, file := range map[string]config.File{
		"args.nodeFit: has no effect":                     withEvictor("nodeFit: false"),
		"args.priorityThreshold: has no effect":           withEvictor("evictSystemCriticalPods: true, priorityThreshold: {value: 1}"),
		"config.PodsWithPVC: has no effect":               withEvictor("podProtections: {config: {PodsWithPVC: {protectedStorageClasses: [{name: a}]}}}"),
		`"Shop" matches no namespace`:                     withPlugin("RemoveDuplicates", "namespaces: {include: [Shop]}"),
		"metricsProviders[0]: has no effect":              withTopLevel("metricsProviders: [{source: KubernetesMetrics}]"),
		"evictionFailureEventNotification: has no effect": withTopLevel("evictionFailureEventNotification: true"),
		"PodLifeTime is not in plugins.deschedule":        deschedulerFile("profiles: [{pluginConfig: [{name: PodLifeTime}]}]"),
		"plugins.balance.disabled: has no effect":         deschedulerFile("profiles: [{plugins: {balance: {disabled: [RemoveDuplicates]}}}]"),
		"cmdOptions.v, image: no effect":                  yamlFile("deschedulerPolicy: {}\nimage: {}\ncmdOptions: {v: 3}"),
	} {
		if _, warnings, err := config.Read(file); err != nil || !strings.Contains(strings.Join(warnings, "\n"), want) {
			t.Errorf("got %v and the warnings %q, want %q", err, warnings, want)
		}
	}
}

func TestDeschedulerRefusals(t *testing.T) {
	low := func(args string) config.File { return withPlugin("LowNodeUtilization", args) }
	twoFaults := withEvictor("nodeFitt: true, minReplicas: -1")
	for want, file := range map[string]config.File{
		`profiles[0].pluginConfig[1].args: unknown field "nodeFitt"`: twoFaults,
		"args.minReplicas: want 0 or more":                           twoFaults,
		`did you mean "PodLifeTime"`:                                 withPlugin("PodLifetime", ""),
		"or every pod would match":                                   withPlugin("PodLifeTime", ""),
		`did you mean "Pending"`:                                     withPlugin("PodLifeTime", "states: [pending]"),
		"maxPodLifeTimeSeconds: want a number":                       withPlugin("PodLifeTime", "maxPodLifeTimeSeconds: 1h"),
		"podRestartThreshold: want 1 or more":                        withPlugin("RemovePodsHavingTooManyRestarts", ""),
		"nodeAffinityType: name at least one":                        withPlugin("RemovePodsViolatingNodeAffinity", ""),
		"set include or exclude, not both":                           withPlugin("RemoveDuplicates", "namespaces: {include: [a], exclude: [b]}"),
		"want a percentage from 0 to 100":                            low("thresholds: {cpu: 1}, targetThresholds: {cpu: 101}"),
		"thresholds.cpu: 60 is above":                                low("thresholds: {cpu: 60}, targetThresholds: {cpu: 50}"),
		"want the same resources":                                    low("thresholds: {cpu: 1}, targetThresholds: {memory: 50}"),
		`did you mean "memory"`:                                      low("thresholds: {memroy: 1}"),
		"prometheus.query: is required":                              low("metricsUtilization: {source: Prometheus}"),
		"keep one form":                                              withEvictor("ignorePvcPods: true, podProtections: {extraEnabled: [PodsWithPVC]}"),
		"priorityThreshold.name: conflicts":                          withEvictor("priorityThreshold: {name: a, value: 1}"),
		"nodeSelector: ":                                             withTopLevel("nodeSelector: 'a in'"),
		"prometheus.url: want a URL":                                 withTopLevel("metricsProviders: [{source: Prometheus, prometheus: {url: 'p:9090'}}]"),
		"belongs in plugins.deschedule":                              deschedulerFile("profiles: [{plugins: {balance: {enabled: [PodLifeTime]}}}]"),
		"has no entry in pluginConfig":                               deschedulerFile("profiles: [{plugins: {balance: {enabled: [RemoveDuplicates]}}}]"),
		"apiVersion: want descheduler/v1alpha2":                      yamlFile("apiVersion: descheduler/v1alpha1\nkind: DeschedulerPolicy"),
		`did you mean "DeschedulerPolicy"`:                           yamlFile("apiVersion: descheduler/v1alpha2\nkind: DeschedulerPolicies"),
		"data.p":                                                     yamlFile("apiVersion: v1\nkind: ConfigMap\ndata: {p: '{kind: DeschedulerPolicy'}"),
		"CompactAndScale conflicts with TopologyAndDuplicates":       withSpec("profiles: [TopologyAndDuplicates, CompactAndScale]"),
		"LongLifecycle conflicts with LifecycleAndUtilization":       withSpec("profiles: [LifecycleAndUtilization, LongLifecycle]"),
		"thresholdPriorityClassName: conflicts":                      customized("thresholdPriority: 1, thresholdPriorityClassName: a"),
	} {
		if _, _, err := config.Read(file); err == nil || !strings.HasPrefix(err.Error(), "f.yaml: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want the file's name and %q", err, want)
		}
	}
}

func TestTheDeschedulerExamples(t *testing.T) {
	s := evictorDefaults
	check(t, policy.Goals{
		Duplicates:   []policy.Duplicates{{Scope: s}},
		AntiAffinity: []policy.AntiAffinity{{Scope: s, Required: true}},
		NodeAffinity: []policy.NodeAffinity{{Scope: s, Required: true}},
	}, read(t, load(t, "../../examples/management-cluster-policy.yaml")).Goals)

	s.Protect.LocalStorage = false
	medium := threshold.Rule{Low: 0.2, High: 0.5}
	check(t, policy.Goals{
		TopologySpread: []policy.TopologySpread{{Scope: s, Hard: true, Soft: true}},
		AntiAffinity:   []policy.AntiAffinity{{Scope: s, Preferred: true}},
		Duplicates:     []policy.Duplicates{{Scope: s}},
		Restarts:       []policy.Restarts{{Scope: s, Threshold: 100, InitContainers: true}},
		Load: &policy.Load{
			Scope: s, Source: policy.Requests, MinGain: 0.03,
			Resources: map[corev1.ResourceName]threshold.Rule{"cpu": medium, "memory": medium, "pods": medium},
		},
	}, readWarned(t, load(t, "../../examples/hosted-control-planes-older.yaml")).Goals)

	check(t, read(t, withSpec("profiles: [LongLifecycle]")), read(t, withSpec("profiles: [LongLifecycle, DevPreviewLongLifecycle]")))
}

func publicConfigs(t *testing.T) string {
	t.Helper()
	folder := os.Getenv("PUBLIC_CONFIGS")
	if folder == "" {
		t.Skip("PUBLIC_CONFIGS is not set")
	}
	return folder
}

func TestPublicConfigsLoad(t *testing.T) {
	refused := map[string][]string{
		"crd.yaml":    {"no policy found, only CustomResourceDefinition"},
		"kdo-cr.yaml": {`unknown value "production-metrics"`, "set included or excluded, not both"},
	}
	paths, err := filepath.Glob(filepath.Join(publicConfigs(t), "*", "*.y*ml"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("no configs: %v", err)
	}
	for _, path := range paths {
		p, _, err := config.Read(load(t, path))
		faults := refused[filepath.Base(path)]
		if g := p.Goals; faults == nil && (err != nil || g.Load == nil && g.Compact == nil &&
			len(g.NodeAffinity)+len(g.TopologySpread)+len(g.Lifetime)+len(g.Restarts)+len(g.FailedPods) == 0) {
			t.Errorf("%s: no goal: %v", path, err)
		}
		for _, fault := range faults {
			if err == nil || !strings.Contains(err.Error(), fault) {
				t.Errorf("%s: got %v, want %q", path, err, fault)
			}
		}
	}
}

// The operator turns a KubeDescheduler into a DeschedulerPolicy, so its output shows what each profile means.
func TestProfilesMeanWhatTheOperatorMakesOfThem(t *testing.T) {
	const lifecycle, kubeVirt = "LifecycleAndUtilization", "KubeVirtRelieveAndMigrate"
	folder := publicConfigs(t)
	for name, spec := range map[string][2]string{
		"affinityAndTaintsWithNamespaces":                                        {"AffinityAndTaints"},
		"topologyAndDuplicates":                                                  {"TopologyAndDuplicates"},
		"softTopologyAndDuplicates":                                              {"SoftTopologyAndDuplicates"},
		"highNodeUtilization":                                                    {"CompactAndScale"},
		"highNodeUtilizationMinimal":                                             {"CompactAndScale", "devHighNodeUtilizationThresholds: Minimal"},
		"highNodeUtilizationModerate":                                            {"CompactAndScale", "devHighNodeUtilizationThresholds: Moderate"},
		"longLifecycleWithLocalStorage":                                          {"LongLifecycle, EvictPodsWithLocalStorage"},
		"longLifecycleWithMetrics":                                               {"LongLifecycle", "devActualUtilizationProfile: PrometheusCPUUsage"},
		"lifecycleAndUtilizationEvictPvcPodsConfig":                              {lifecycle + ", EvictPodsWithPVC"},
		"lifecycleAndUtilizationPodLifeTimeCustomizationConfig":                  {lifecycle, "podLifetime: 5m"},
		"lifecycleAndUtilizationPodLifeTimeWithThresholdPriorityConfig":          {lifecycle, "thresholdPriority: 1000"},
		"lifecycleAndUtilizationPodLifeTimeWithThresholdPriorityClassNameConfig": {lifecycle, "thresholdPriorityClassName: className"},
		"lowNodeUtilizationLowConfig":                                            {lifecycle, "devLowNodeUtilizationThresholds: Low"},
		"lowNodeUtilizationMediumConfig":                                         {lifecycle, "devLowNodeUtilizationThresholds: ''"},
		"lowNodeUtilizationHighConfig":                                           {lifecycle, "devLowNodeUtilizationThresholds: High"},
		"relieveAndMigrateDefaults":                                              {kubeVirt},
		"relieveAndMigrateHighConfig":                                            {kubeVirt, "devLowNodeUtilizationThresholds: High"},
		"relieveAndMigrateDynamicThresholdsMedium":                               {kubeVirt, "devDeviationThresholds: Medium"},
		"relieveAndMigrateDeviationLowWithCombinedMetrics":                       {kubeVirt, "devDeviationThresholds: Low, devActualUtilizationProfile: PrometheusCPUCombined"},
	} {
		t.Run(name, func(t *testing.T) {
			want := readWarned(t, load(t, filepath.Join(folder, "operator", name+".yaml")))
			got := readWarned(t, withSpec("profiles: ["+spec[0]+"], profileCustomizations: {"+spec[1]+"}"))
			// A KubeDescheduler's namespaces and limits bind every goal, and its soft taints are another program's work.
			if diff := cmp.Diff(want.Goals, got.Goals, cmpopts.IgnoreTypes(policy.Namespaces{}),
				cmpopts.IgnoreFields(policy.Load{}, "PerNode", "SoftTaints")); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
			check(t, want.Limits, got.Limits)
		})
	}
}
