package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

const (
	schedulerGroup         = "kubescheduler.config.k8s.io"
	schedulerConfigKind    = "KubeSchedulerConfiguration"
	schedulerConfigVersion = schedulerGroup + "/v1"
)

// schedulerConfig is the file that configures kube-scheduler.
type schedulerConfig struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        json.RawMessage   `json:"metadata"`
	Percentage      *int32            `json:"percentageOfNodesToScore"`
	Profiles        []profileConfig   `json:"profiles"`
	Extenders       []json.RawMessage `json:"extenders"`

	// These run the scheduler, and have no bearing on where a pod lands.
	Parallelism         json.RawMessage `json:"parallelism"`
	LeaderElection      json.RawMessage `json:"leaderElection"`
	ClientConnection    json.RawMessage `json:"clientConnection"`
	Profiling           json.RawMessage `json:"enableProfiling"`
	ContentionProfiling json.RawMessage `json:"enableContentionProfiling"`
	InitialBackoff      json.RawMessage `json:"podInitialBackoffSeconds"`
	MaxBackoff          json.RawMessage `json:"podMaxBackoffSeconds"`
	DelayCache          json.RawMessage `json:"delayCacheUntilActive"`
	HealthzAddress      json.RawMessage `json:"healthzBindAddress"`
	MetricsAddress      json.RawMessage `json:"metricsBindAddress"`
}

type profileConfig struct {
	Name         string                 `json:"schedulerName"`
	Percentage   *int32                 `json:"percentageOfNodesToScore"`
	Plugins      map[string]pointConfig `json:"plugins"`
	PluginConfig []struct {
		Name string          `json:"name"`
		Args json.RawMessage `json:"args"`
	} `json:"pluginConfig"`
}

// readSchedulerConfig adds to the profiles of earlier files, since a cluster may run several schedulers.
func readSchedulerConfig(d manifest.Document, p *policy.Policy) ([]string, error) {
	version := d.GroupVersionKind().Version
	if !slices.Contains([]string{"v1", "v1beta3", "v1beta2"}, version) {
		return nil, wrongVersion(d, schedulerConfigVersion)
	}
	var file schedulerConfig
	f := &findings{document: d}
	if !f.decodePart("", d.JSON, &file) {
		return nil, errors.Join(f.faults...)
	}
	var all policy.SchedulerProfile // what binds every profile
	whole := profileReader{findings: f, profile: &all, whose: "any of its profiles"}
	whole.readPercentage("percentageOfNodesToScore", file.Percentage)
	if len(file.Extenders) > 0 {
		whole.custom("extenders", "another program has a say")
	}
	if version == "v1beta2" {
		whole.custom("apiVersion", "v1beta2 has other default weights than v1")
	}
	if len(file.Profiles) == 0 {
		file.Profiles = []profileConfig{{}}
	}
	var own []policy.SchedulerProfile
	for i, config := range file.Profiles {
		field, profile := fmt.Sprintf("profiles[%d]", i), all
		profile.Name = cmp.Or(config.Name, corev1.DefaultSchedulerName)
		switch {
		case config.Name == "" && len(file.Profiles) > 1:
			f.refuse(field+".schedulerName", "is required where there are several profiles")
		case slices.ContainsFunc(own, profile.SameName):
			f.refuse(field+".schedulerName", "%s is listed twice; keep one", profile.Name)
		}
		profileReader{findings: f, profile: &profile, whose: profile.Name}.read(field, config)
		own = append(own, profile)
	}
	replaced := func(earlier policy.SchedulerProfile) bool { return slices.ContainsFunc(own, earlier.SameName) }
	p.Schedulers = append(slices.DeleteFunc(p.Schedulers, replaced), own...)
	return f.warnings, errors.Join(f.faults...)
}

// profileReader reads one profile of a KubeSchedulerConfiguration.
type profileReader struct {
	*findings
	profile *policy.SchedulerProfile
	// whose names the profile in warnings.
	whose string
}

func (r profileReader) read(field string, config profileConfig) {
	r.readPercentage(field+".percentageOfNodesToScore", config.Percentage)
	var configured []string
	for i, plugin := range config.PluginConfig {
		at := fmt.Sprintf("%s.pluginConfig[%d]", field, i)
		if slices.Contains(configured, plugin.Name) {
			r.refuse(at+".name", "%s is listed twice; keep one", plugin.Name)
		}
		configured = append(configured, plugin.Name)
		r.readArgs(at, plugin.Name, plugin.Args, config.Plugins)
	}
	r.profile.Scoring = cmp.Or(r.profile.Scoring, policy.LeastAllocated)
	r.profile.DefaultingType = cmp.Or(r.profile.DefaultingType, policy.SystemDefaulting)
	r.readPlugins(field+".plugins", config.Plugins)
}

func (r profileReader) readPercentage(field string, percentage *int32) {
	if percentage == nil {
		return
	}
	if err := inRange(float64(*percentage), "0", "100"); err != nil {
		r.refuse(field, "%v", err)
	}
	r.profile.PercentageOfNodesToScore = int(*percentage)
}

// custom marks a change to filtering or scoring that a SchedulerProfile cannot say.
func (r profileReader) custom(field, change string) {
	r.profile.Scoring = policy.CustomScoring
	r.warn(field, change+", so no landing can be predicted, and no pod of "+r.whose+" is evicted for balance")
}

// checkDefaulting refuses what the scheduler would.
func (f *findings) checkDefaulting(field string, p policy.SchedulerProfile) {
	if len(p.DefaultConstraints) > 0 && p.DefaultingType != policy.ListDefaulting {
		f.refuse(field+".defaultingType", "want List, as there are defaultConstraints")
	}
	for i, c := range p.DefaultConstraints {
		if slices.ContainsFunc(p.DefaultConstraints[:i], func(earlier policy.DefaultConstraint) bool {
			return earlier.TopologyKey == c.TopologyKey && earlier.WhenUnsatisfiable == c.WhenUnsatisfiable
		}) {
			f.refuse(fmt.Sprintf("%s.defaultConstraints[%d]", field, i), "%s is listed twice with %s; keep one", c.TopologyKey, c.WhenUnsatisfiable)
		}
	}
}

// checkSchedulers is for the key schedulers of a RebalancePolicy.
func (f *findings) checkSchedulers(profiles []policy.SchedulerProfile) {
	for i, p := range profiles {
		field := fmt.Sprintf("schedulers[%d]", i)
		if slices.ContainsFunc(profiles[:i], p.SameName) {
			f.refuse(field, "%s is listed twice; keep one", p.Name)
		}
		f.checkDefaulting(field, p)
	}
}

// unusedDefaultConstraints warns of a scheduler's default spread that no goal would restore.
func unusedDefaultConstraints(p policy.Policy) (warnings []string) {
	for _, profile := range p.Schedulers {
		unused := func(c policy.DefaultConstraint) bool {
			return !slices.ContainsFunc(p.Goals.TopologySpread, func(g policy.TopologySpread) bool {
				return g.Soft && c.WhenUnsatisfiable == corev1.ScheduleAnyway || g.Hard && c.WhenUnsatisfiable != corev1.ScheduleAnyway
			})
		}
		if i := slices.IndexFunc(profile.DefaultConstraints, unused); i >= 0 {
			c := profile.DefaultConstraints[i]
			warnings = append(warnings, fmt.Sprintf("the scheduler's default constraint on %s only predicts where pods land: no topologySpread goal restores %s spread",
				c.TopologyKey, cmp.Or(c.WhenUnsatisfiable, corev1.DoNotSchedule)))
		}
	}
	return warnings
}
