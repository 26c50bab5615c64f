package config_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/program"
	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

const schedulerExample = "../../examples/scheduler-configuration.yaml"

func schedulerConfig(body string) config.File {
	return config.File{Name: "s.yaml", Data: []byte("{apiVersion: kubescheduler.config.k8s.io/v1, kind: KubeSchedulerConfiguration, " + body + "}")}
}

func withPlugins(points string) string { return "profiles: [{plugins: {" + points + "}}]" }

func withPluginArgs(plugin, args string) string {
	return "profiles: [{pluginConfig: [{name: " + plugin + ", args: {" + args + "}}]}]"
}

func withConstraint(fields string) string {
	return withPluginArgs("PodTopologySpread", "defaultingType: List, defaultConstraints: [{"+fields+"}]")
}

const zoneRule = "topologyKey: zone, maxSkew: 1, whenUnsatisfiable: DoNotSchedule"

func plainProfile(name string) policy.SchedulerProfile {
	return policy.SchedulerProfile{Name: name, Scoring: policy.LeastAllocated, DefaultingType: policy.SystemDefaulting}
}

func TestASchedulerConfigurationSetsNoGoals(t *testing.T) {
	want := policy.Default()
	want.Schedulers = []policy.SchedulerProfile{
		{
			Name: "default-scheduler", Scoring: policy.LeastAllocated, PercentageOfNodesToScore: 100, DefaultingType: policy.ListDefaulting,
			DefaultConstraints: []policy.DefaultConstraint{{TopologyKey: corev1.LabelTopologyZone, MaxSkew: 1, WhenUnsatisfiable: corev1.ScheduleAnyway}},
		},
		{Name: "batch", Scoring: policy.MostAllocated, PercentageOfNodesToScore: 100, DefaultingType: policy.SystemDefaulting},
	}
	example := load(t, schedulerExample)
	for _, text := range []string{
		string(example.Data),
		strings.Replace(string(example.Data), "k8s.io/v1", "k8s.io/v1beta3", 1),
		fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, data: {config.yaml: %q}}", example.Data),
	} {
		check(t, want, read(t, config.File{Name: "s.yaml", Data: []byte(text)}))
	}
	beside := read(t, withSpec("profiles: [SoftTopologyAndDuplicates]"), example)
	check(t, want.Schedulers, beside.Schedulers)
	check(t, nil, beside.Goals.Load)

	_, warnings, err := config.Read(withSpec("profiles: [TopologyAndDuplicates]"), example)
	if err != nil || len(warnings) != 1 || !strings.Contains(warnings[0], "no topologySpread goal restores ScheduleAnyway") {
		t.Errorf("want a warning of the constraint that no goal uses, got %q and %v", warnings, err)
	}
}

// The scheduler writes its config back with every default spelt out.
func TestWhatTheSchedulerWritesReadsAsWhatItWasGiven(t *testing.T) {
	program.Require(t, "kube-scheduler")
	scheduler, err := program.Find("kube-scheduler")
	if err != nil {
		t.Fatal(err)
	}
	written := filepath.Join(t.TempDir(), "written.yaml")
	cmd := exec.CommandContext(t.Context(), scheduler, "--config", schedulerExample, "--master", "http://127.0.0.1:1", "--secure-port", "0", "--write-config-to", written)
	cmd.Env = []string{}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	check(t, read(t, load(t, schedulerExample)), read(t, load(t, written)))
}

func TestSchedulerProfilesAddUpByName(t *testing.T) {
	second := plainProfile("second")
	second.PercentageOfNodesToScore = 30
	files := []config.File{
		schedulerConfig("profiles: [{schedulerName: second, percentageOfNodesToScore: 5}]"), schedulerConfig(""),
		schedulerConfig("percentageOfNodesToScore: 70, profiles: [{schedulerName: second, percentageOfNodesToScore: 30}]"),
	}
	check(t, []policy.SchedulerProfile{plainProfile("default-scheduler"), second}, read(t, files...).Schedulers)
	check(t, []policy.SchedulerProfile{{Name: "own"}}, read(t, append(files, ownForm("schedulers: [{name: own}]"))...).Schedulers)
}

func TestWhatChangesNoLandingIsNotCustom(t *testing.T) {
	for _, body := range []string{
		"leaderElection: {leaderElect: false}, parallelism: 4, extenders: []",
		withPlugins("postFilter: {disabled: [{name: '*'}]}, queueSort: {enabled: [{name: Other}]}"),
		withPlugins("multiPoint: {disabled: [{name: DefaultPreemption}, {name: NeverOn}]}"),
		withPlugins("score: {disabled: [{name: NodePorts}, {name: NodeAffinity}], enabled: [{name: NodeAffinity, weight: 2}]}"),
		withPlugins("filter: {enabled: [{name: TaintToleration}], disabled: [{name: ImageLocality}]}"),
		withPluginArgs("NodeResourcesFit", "scoringStrategy: {resources: [{name: memory, weight: 5}, {name: cpu, weight: 5}]}"),
		withPluginArgs("NodeAffinity", "addedAffinity: {}"),
		withPluginArgs("VolumeBinding", "shape: [{utilization: 0, score: 10}, {utilization: 100, score: 0}]"),
	} {
		t.Run(body, func(t *testing.T) {
			check(t, []policy.SchedulerProfile{plainProfile("default-scheduler")}, read(t, schedulerConfig(body)).Schedulers)
		})
	}
}

func TestWhatAProfileCannotSayIsCustom(t *testing.T) {
	for field, body := range map[string]string{
		"extenders":                          "extenders: [{urlPrefix: 'http://127.0.0.1:1', filterVerb: filter}], " + withPluginArgs("NodeResourcesFit", "scoringStrategy: {type: MostAllocated}"),
		"plugins.filter.enabled[0]":          withPlugins("filter: {enabled: [{name: Other}]}"),
		"plugins.score.enabled[0]":           withPlugins("score: {enabled: [{name: NodeResourcesFit, weight: 5}]}"),
		"plugins.multiPoint.enabled[0]":      withPlugins("multiPoint: {enabled: [{name: TaintToleration}]}"),
		"plugins.score.disabled":             withPlugins("score: {disabled: [{name: '*'}]}"),
		"plugins.multiPoint.disabled":        withPlugins("multiPoint: {disabled: [{name: VolumeZone}]}"),
		"scoringStrategy.type":               withPluginArgs("NodeResourcesFit", "scoringStrategy: {type: RequestedToCapacityRatio, requestedToCapacityRatio: {}}"),
		"scoringStrategy.resources":          withPluginArgs("NodeResourcesFit", "scoringStrategy: {resources: [{name: cpu, weight: 2}, {name: memory}]}"),
		"ignoredResources":                   withPluginArgs("NodeResourcesFit", "ignoredResources: [a.example/b]"),
		"ignoredResourceGroups":              withPluginArgs("NodeResourcesFit", "ignoredResourceGroups: [a.example]"),
		"args.resources":                     withPluginArgs("NodeResourcesBalancedAllocation", "resources: [{name: cpu}, {name: memory}, {name: a.example/b}]"),
		"addedAffinity":                      withPluginArgs("NodeAffinity", "addedAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1}]}"),
		"hardPodAffinityWeight":              withPluginArgs("InterPodAffinity", "hardPodAffinityWeight: 0"),
		"ignorePreferredTermsOfExistingPods": withPluginArgs("InterPodAffinity", "ignorePreferredTermsOfExistingPods: true"),
		"shape":                              withPluginArgs("VolumeBinding", "shape: [{utilization: 0, score: 0}]"),
		"minDomains":                         withConstraint(zoneRule + ", minDomains: 3"),
		"nodeAffinityPolicy":                 withConstraint(zoneRule + ", nodeAffinityPolicy: Ignore"),
		"nodeTaintsPolicy":                   withConstraint(zoneRule + ", nodeTaintsPolicy: Honor"),
		"matchLabelKeys":                     withConstraint(zoneRule + ", matchLabelKeys: [a]"),
	} {
		p, warnings := warningsOf(t, schedulerConfig(body))
		wantMention(t, warnings, field+": ", "no landing can be predicted")
		if p.Schedulers[0].Scoring != policy.CustomScoring || strings.Contains(warnings, "\n") {
			t.Errorf("%s: got %+v and %s", field, p.Schedulers, warnings)
		}
	}

	p, _ := warningsOf(t, schedulerConfig("profiles: [{schedulerName: a, plugins: {score: {enabled: [{name: Other}]}}}, {schedulerName: b}]"))
	check(t, plainProfile("b"), p.Schedulers[1])
	older := schedulerConfig("")
	older.Data = []byte(strings.Replace(string(older.Data), "/v1", "/v1beta2", 1))
	p, warnings := warningsOf(t, older)
	wantMention(t, warnings, "apiVersion: v1beta2 has other default weights")
	check(t, policy.CustomScoring, p.Schedulers[0].Scoring)
}

func TestConstraintsOfAPluginThatIsOffDoNotCount(t *testing.T) {
	for point, left := range map[string]int{"multiPoint": 0, "filter": 0, "score": 1} {
		body := strings.Replace(withConstraint(zoneRule), "[{", "[{plugins: {"+point+": {disabled: [{name: PodTopologySpread}]}}, ", 1)
		p, _ := warningsOf(t, schedulerConfig(body))
		check(t, left, len(p.Schedulers[0].DefaultConstraints))
	}
}

func TestArgumentsOfAMisspeltPluginAreNamed(t *testing.T) {
	_, warnings := warningsOf(t, schedulerConfig(withPluginArgs("PodTopologySpred", "defaultingType: List")))
	wantMention(t, warnings, "pluginConfig[0]: has no effect", `did you mean "PodTopologySpread"?`)
}

func TestSchedulerConfigurationRefusals(t *testing.T) {
	for want, body := range map[string]string{
		`did you mean "profiles"?`:                         "profile: []",
		"percentageOfNodesToScore: want 0 to 100":          "percentageOfNodesToScore: -1",
		"profiles[1].schedulerName: is required":           "profiles: [{schedulerName: a}, {}]",
		"profiles[1].schedulerName: a is listed twice":     "profiles: [{schedulerName: a}, {schedulerName: a}]",
		"pluginConfig[1].name: NodeAffinity is listed":     "profiles: [{pluginConfig: [{name: NodeAffinity}, {name: NodeAffinity}]}]",
		`plugins: unknown value "scores"`:                  withPlugins("scores: {}"),
		`scoringStrategy.type: unknown value "Most"`:       withPluginArgs("NodeResourcesFit", "scoringStrategy: {type: Most}"),
		`args: unknown field "defaultConstraint"`:          withPluginArgs("PodTopologySpread", "defaultConstraint: []"),
		"defaultingType: want List":                        withPluginArgs("PodTopologySpread", "defaultConstraints: [{"+zoneRule+"}]"),
		"defaultConstraints[0].maxSkew: want 1 or more":    withConstraint("topologyKey: zone, whenUnsatisfiable: DoNotSchedule"),
		"defaultConstraints[0].topologyKey: is required":   withConstraint("maxSkew: 1, whenUnsatisfiable: DoNotSchedule"),
		`whenUnsatisfiable: unknown value ""`:              withConstraint("topologyKey: zone, maxSkew: 1"),
		"labelSelector: must be left out":                  withConstraint(zoneRule + ", labelSelector: {}"),
		"defaultConstraints[1]: zone is listed twice with": withConstraint(zoneRule + "}, {" + zoneRule),
	} {
		if _, _, err := config.Read(schedulerConfig(body)); err == nil || !strings.HasPrefix(err.Error(), "s.yaml: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want the file's name and %q", err, want)
		}
	}
	for _, version := range []string{"kubescheduler.config.k8s.io/v1beta1", "v1"} {
		_, _, err := config.Read(config.File{Name: "s.yaml", Data: []byte("kind: KubeSchedulerConfiguration\napiVersion: " + version)})
		wantMention(t, fmt.Sprint(err), "apiVersion: want kubescheduler.config.k8s.io/v1")
	}
}
