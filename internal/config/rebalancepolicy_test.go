package config_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/virt-rebalancer/virt-rebalancer/internal/config"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

func ownForm(body string) config.File {
	return config.File{Name: "p.yaml", Data: []byte("apiVersion: virt-rebalancer.io/v1alpha1\nkind: RebalancePolicy\n" + body)}
}

// policyDiff takes a missing selector or list for an empty one, as the planner does.
func policyDiff(want, got policy.Policy) string {
	spell := func(s labels.Selector) string {
		switch {
		case s == nil || s.Empty():
			return "everything"
		case s.String() == "":
			return "nothing"
		}
		requirements, _ := s.Requirements()
		terms := make([]string, len(requirements))
		for i, r := range requirements {
			terms[i] = r.String()
		}
		slices.Sort(terms)
		return strings.Join(terms, ",")
	}
	concrete := func(p cmp.Path) bool { return p.Last().Type().Kind() != reflect.Interface }
	return cmp.Diff(want, got, cmp.FilterPath(concrete, cmpopts.EquateEmpty()), cmpopts.EquateApprox(0, 1e-12),
		cmp.Comparer(func(a, b labels.Selector) bool { return spell(a) == spell(b) }))
}

func checkRoundTrip(t *testing.T, p policy.Policy) {
	t.Helper()
	asJSON, err := config.View(p)
	if err != nil {
		t.Fatal(err)
	}
	asYAML, err := yaml.JSONToYAML(asJSON)
	if err != nil {
		t.Fatal(err)
	}
	p.Prometheus, _ = p.Prometheus.Masked()
	for _, view := range [][]byte{asJSON, asYAML} {
		again, _, err := config.Read(config.File{Name: "view", Data: view})
		if err != nil {
			t.Fatalf("%v\n%s", err, view)
		}
		if diff := policyDiff(p, again); diff != "" {
			t.Fatalf("the view loads to another policy (-want +got):\n%s", diff)
		}
	}
}

// filler gives every field a value of its own, each larger than the last.
type filler struct {
	count int
	truth bool
}

var fillerWords = map[string]string{
	"Mode": "Predictive", "Management": "Removed", "Source": "MetricsServer", "Profile": string(threshold.IOPressure),
	"Eagerness": "Eager", "Status": "False", "URL": "https://prometheus.example",
	"TimeZone": "Asia/Tokyo", "Days": "Sat", "From": "22:00", "To": "06:00", "LabelMatcher": `cluster="a"`,
	"Scoring": "MostAllocated", "DefaultingType": "List", "WhenUnsatisfiable": "DoNotSchedule",
}

func (f *filler) fill(t *testing.T, name string, v reflect.Value) {
	f.count++
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.Type != reflect.TypeFor[policy.Only]() && field.Name != "Warnings" && field.Name != "Sources" { // no file sets these
				f.fill(t, field.Name, value)
			}
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(t, name, v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		f.fill(t, name, v.Index(0))
	case reflect.Map:
		entry := reflect.New(v.Type().Elem()).Elem()
		f.fill(t, name, entry)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("cpu").Convert(v.Type().Key()), entry)
	case reflect.Interface:
		v.Set(reflect.ValueOf(labels.SelectorFromSet(labels.Set{"key": strconv.Itoa(f.count)})))
	case reflect.Bool:
		v.SetBool(f.truth)
	case reflect.String:
		if v.SetString(fillerWords[name]); v.Len() == 0 {
			v.SetString("word-" + strconv.Itoa(f.count))
		}
	case reflect.Int, reflect.Int32:
		if v.SetInt(int64(f.count)); name == "PercentageOfNodesToScore" {
			v.SetInt(int64(f.count%100 + 1))
		}
	case reflect.Int64:
		v.SetInt(int64(time.Duration(f.count) * time.Minute))
	case reflect.Float64:
		if v.SetFloat(float64(f.count) / 1000); name == "Bandwidth" {
			v.SetFloat(float64(f.count) * 1e6)
		}
	default:
		t.Fatalf("%s: teach the filler about %s", name, v.Type())
	}
}

func TestEveryFieldSurvivesTheView(t *testing.T) {
	for _, truth := range []bool{true, false} {
		var p policy.Policy
		(&filler{truth: truth}).fill(t, "", reflect.ValueOf(&p).Elem())
		checkRoundTrip(t, p)
	}
}

// Each of these differs from what a goal has by default, so the view has to say it.
func TestWhatIsOffSurvivesTheView(t *testing.T) {
	p := policy.Base()
	checkRoundTrip(t, p)
	p.Cooldown, p.Cost.PerGiB = policy.Cooldown{}, 0
	p.Goals.AntiAffinity, p.Goals.Taints = []policy.AntiAffinity{{Preferred: true}}, []policy.Taints{{}}
	p.Goals.Load = &policy.Load{Source: policy.Prometheus, Profile: threshold.Query, Query: "up", Thresholds: threshold.Rule{High: 0.333}}
	checkRoundTrip(t, p)
	checkRoundTrip(t, policy.Default())
}

func eachConfig(t *testing.T, folder string, test func(t *testing.T, file config.File)) {
	t.Helper()
	found := 0
	err := filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		if slices.Contains([]string{".yaml", ".yml", ".json"}, filepath.Ext(path)) {
			found++
			t.Run(filepath.Base(path), func(t *testing.T) { test(t, load(t, path)) })
		}
		return err
	})
	if err != nil || found == 0 {
		t.Fatalf("%s: found %d configs: %v", folder, found, err)
	}
}

func TestExamplesSurviveTheView(t *testing.T) {
	eachConfig(t, "../../examples", func(t *testing.T, file config.File) {
		p, warnings, err := config.Read(file)
		if err != nil || len(warnings) > 0 && strings.Contains(string(file.Data), "RebalancePolicy") {
			t.Fatal(err, warnings)
		}
		checkRoundTrip(t, p)
	})
}

func TestPublicConfigsSurviveTheView(t *testing.T) {
	folder := os.Getenv("PUBLIC_CONFIGS")
	if folder == "" {
		t.Skip("set PUBLIC_CONFIGS to a folder of the descheduler's and its operator's configs")
	}
	eachConfig(t, folder, func(t *testing.T, file config.File) {
		p, _, err := config.Read(file)
		if name := filepath.Base(file.Name); (err != nil) != (name == "crd.yaml" || name == "kdo-cr.yaml") {
			t.Fatalf("got the error %v", err)
		}
		if err == nil {
			checkRoundTrip(t, p)
		}
	})
}

// The sample has every key of its version. Keys may be added to it, but never changed.
func TestTheSampleKeepsItsMeaning(t *testing.T) {
	sample := load(t, "testdata/rebalancepolicy-v1alpha1.yaml")
	p, _, err := config.Read(sample) // with every key set, some have no effect
	if err != nil {
		t.Fatal(err)
	}
	check(t, policy.Ceilings{CPU: 0.8, Memory: 0.855}, p.Ceilings)
	check(t, policy.Cost{Bandwidth: 500 << 20, PerGiB: 0.0002}, p.Cost)
	check(t, policy.Limits{Total: new(4), PerNode: new(1), PerNamespace: new(2), PlanSize: 50, PlanningTime: 15 * time.Second}, p.Limits)
	check(t, threshold.Rule{Low: 0.05, High: 0.15, Deviation: true}, p.Goals.Load.Thresholds)
	check(t, true, p.Goals.Taints[0].Scope.Protect.EvictVitalPods)

	var want, got any
	view, err := config.View(p)
	if err := errors.Join(err, yaml.Unmarshal(sample.Data, &want), yaml.Unmarshal(view, &got)); err != nil {
		t.Fatal(err)
	}
	check(t, want, got)
}

func TestRebalancePolicyMergesByField(t *testing.T) {
	want := operatorsDefault()
	want.Interval = 30 * time.Second
	want.Ceilings.CPU, want.Limits.Total, want.Goals.Duplicates = 0.7, nil, nil
	want.Namespaces.Exclude = append(want.Namespaces.Exclude, "shop")
	want.Goals.Load.MinGain, want.Goals.Load.Thresholds = 0.05, threshold.Rule{Low: 0.2, High: 0.6}
	want.Goals.Load.Profile, want.Goals.Load.Query = threshold.Query, "busy"
	files := []config.File{load(t, "../../examples/hosted-control-planes.yaml"), ownForm(`
ceilings: {cpuPercent: 70}
cooldown:
limits: {total: unlimited}
namespaces: {exclude: [shop, kube-system]}
goals:
  duplicates: []
  load: {minGainPercent: 5, query: busy, thresholds: {lowPercent: 20, highPercent: 60}}`)}
	check(t, "", policyDiff(want, read(t, files...)))

	want.Goals.Load.Profile, want.Goals.Load.Query = threshold.CPUUsage, ""
	check(t, "", policyDiff(want, read(t, append(files, ownForm("goals: {load: {profile: PrometheusCPUUsage}}"))...)))
	want.Goals.Load = nil
	check(t, "", policyDiff(want, read(t, append(files, ownForm("goals: {load: {enabled: false}}"))...)))
}

func TestAFileWithoutGoalsAdjustsTheBuiltInPolicy(t *testing.T) {
	ceilings := ownForm("ceilings: {cpuPercent: 70}")
	want := policy.Default()
	want.Ceilings.CPU = 0.7
	check(t, "", policyDiff(want, read(t, ceilings)))

	want = policy.Base()
	want.Ceilings.CPU = 0.7
	check(t, "", policyDiff(want, read(t, ceilings, ownForm("base: Empty\ngoals: {}"))))
	check(t, "", policyDiff(want, read(t, ownForm("base: Empty\ngoals: {}"), ceilings)))
}

func TestRebalancePolicyRefusals(t *testing.T) {
	for _, c := range [][2]string{
		{"ceilings: {cpuPercent: 0.9}", "ceilings.cpuPercent: want 1 to 100, got 0.9"},
		{"ceilings: {memoryPercent: 101}", "ceilings.memoryPercent: want 1 to 100, got 101"},
		{"limits: {total: -1}", "limits.total: want 0 or more, got -1"},
		{"limits: {total: many}", `limits.total: want a number or unlimited, got "many"`},
		{"limits: {perPlan: 0}", "limits.perPlan: want 1 or more, got 0"},
		{"interval: 0s", "interval: want 1s or more, got 0s"},
		{"cooldown: {window: 2d}", "cooldown.window: want a duration such as"},
		{"cooldown: {base: 7h}", "cooldown.max: 6h is below cooldown.base, 7h"},
		{"hostGroups: [{name: gpu, min: 3, max: 2}]", "hostGroups[0]: the min of gpu, 3, is above its max, 2"},
		{"hostGroups: [{name: gpu}, {name: gpu}]", "hostGroups[1]: gpu is listed twice"},
		{"loadHistory: {long: 2m}", "loadHistory.long: 2m is below"},
		{"cost: {bytesPerSecond: 10Gbit}", "cost.bytesPerSecond: want a number of bytes"},
		{"mode: predictive", `mode: unknown value "predictive"`},
		{"nodeSelector: 'a in b'", "nodeSelector: want a label selector"},
		{"hostGroupLabel: a=b", "hostGroupLabel: want a label's key"},
		{"namespaces: {exclude: ['a,b']}", `namespaces.exclude[0]: "a,b" is not a namespace`},
		{"namespaces: {include: ['']}", "namespaces.include[0]: is empty"},
		{"prometheus: {url: 'prometheus:9090'}", "prometheus.url: want an address"},
		{"base: builtin", `base: unknown value "builtin"; did you mean "BuiltIn"?`},
		{"prometheus: {labelMatcher: prod}", "prometheus.labelMatcher: want label matchers"},
		{"prometheus: {headers: {X-A: ''}}", "prometheus.headers.X-A: want a value"},
		{"prometheus: {headers: {X-A: b, x-a: c}}", "prometheus.headers.x-a: is listed twice"},
		{"prometheus: {headers: {Authorization: b}}", "prometheus.headers: the header Authorization cannot be set"},
		{"schedulers: [{}]", "schedulers[0].name: is required"},
		{"schedulers: [{name: a}, {name: a}]", "schedulers[1]: a is listed twice"},
		{"schedulers: [{name: a, scoring: Packed}]", `schedulers[0].scoring: unknown value "Packed"`},
		{"schedulers: [{name: a, percentageOfNodesToScore: 101}]", "want 0 to 100, got 101"},
		{"schedulers: [{name: a, defaultingType: List, defaultConstraints: [{topologyKey: a, maxSkew: 0}]}]", "maxSkew: want 1 or more"},
		{"schedulers: [{name: a, defaultConstraints: [{topologyKey: a, maxSkew: 1, whenUnsatisfiable: DoNotSchedule}]}]", "defaultingType: want List"},
		{"prometheus: {tokenSecret: {name: a}}", "prometheus.tokenSecret.namespace: is required"},
		{"goals: {taints: [{scop: {}}]}", `"goals.taints[0].scop"; did you mean "scope"?`},
		{"goals: {restarts: [{}]}", "goals.restarts[0].threshold: is required"},
		{"goals: {lifetime: [{}]}", "goals.lifetime[0]: would evict every pod"},
		{"goals: {compact: {}}", "goals.compact.underusedPercent: is required"},
		{"goals: {compact: {underusedPercent: {cpus: 5}}}", `unknown value "cpus"`},
		{"goals: {load: {source: Requests}}", "goals.load.resourceThresholds: is required"},
		{"goals: {load: {profile: Query}}", "goals.load.query: want PromQL"},
		{"goals: {load: {profile: MemoryUsage, query: up}}", "goals.load.query: conflicts"},
		{"goals: {load: {thresholds: {lowPercent: 60, highPercent: 50}}}", "lowPercent, 60, is above highPercent, 50"},
		{"goals: {load: {thresholds: {lowPercent: 0, highPercent: 0}}}", "highPercent: want more than 0"},
	} {
		_, _, err := config.Read(ownForm(c[0]))
		if err == nil || !strings.HasPrefix(err.Error(), "p.yaml: ") || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%s: got %v, want %q", c[0], err, c[1])
		}
	}
}

func TestRebalancePolicyWarnings(t *testing.T) {
	const resources = "resourceThresholds: {cpu: {lowPercent: 1, highPercent: 2}}"
	for _, c := range [][2]string{
		{"taints: [{scope: {namespaces: {exclude: [Shop]}}}]", `exclude[0]: "Shop" matches no namespace`},
		{"duplicates: ", "to enable it, write duplicates: [{}]"},
		{"nodeAffinity: [{required: false}]", "goals.nodeAffinity[0]: has no effect"},
		{"load: {" + resources + "}", "goals.load.resourceThresholds: has no effect"},
		{"load: {source: Requests, query: up, " + resources + "}", "have no effect with the source Requests"},
	} {
		_, warnings, err := config.Read(ownForm("goals: {" + c[0] + "}"))
		if err != nil || !strings.Contains(strings.Join(warnings, "\n"), c[1]) {
			t.Errorf("%s: got %v and %q, want %q", c[0], err, warnings, c[1])
		}
	}
}

// FuzzRead checks that a config is refused with its name, or else has a view that loads.
func FuzzRead(f *testing.F) {
	examples, _ := filepath.Glob("../../examples/*.*")
	for _, path := range append(examples, "testdata/rebalancepolicy-v1alpha1.yaml") {
		data, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Add([]byte("\xff\xfek\x00:\x00 \x001\x00\r\x00\n\x00"))
	f.Add([]byte(`{"kind": "List", "items": [{"apiVersion": "v1", "kind": "ConfigMap", "data": {"policy.cfg": "{\"kind\": \"Policy\"}"}}]}`))
	f.Add([]byte("a: &a {b: [*a]}\n---\n<<: *a"))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, _, err := config.Read(config.File{Name: "fuzzed.yaml", Data: data})
		if err == nil {
			checkRoundTrip(t, p)
		} else if !strings.Contains(err.Error(), "fuzzed.yaml") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}
