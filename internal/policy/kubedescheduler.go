package policy

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
)

const (
	kubeDeschedulerVersion = "operator.openshift.io/v1"
	customizationsField    = "spec.profileCustomizations."
)

// kubeDescheduler is the object that configures OpenShift's descheduler operator.
type kubeDescheduler struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        json.RawMessage     `json:"metadata"`
	Spec            kubeDeschedulerSpec `json:"spec"`
	Status          json.RawMessage     `json:"status"`
}

type kubeDeschedulerSpec struct {
	Profiles        []string       `json:"profiles"`
	Customizations  customizations `json:"profileCustomizations"`
	Mode            string         `json:"mode"`
	ManagementState string         `json:"managementState"`
	IntervalSeconds *int32         `json:"deschedulingIntervalSeconds"`
	EvictionLimits  struct {
		Total *int32 `json:"total"`
		Node  *int32 `json:"node"`
	} `json:"evictionLimits"`
	LogLevel         string                     `json:"logLevel"`
	OperatorLogLevel string                     `json:"operatorLogLevel"`
	Overrides        map[string]json.RawMessage `json:"unsupportedConfigOverrides"`
	// ObservedConfig is written by the operator, not by the user.
	ObservedConfig json.RawMessage `json:"observedConfig"`
}

type customizations struct {
	Namespaces struct {
		Included []string `json:"included"`
		Excluded []string `json:"excluded"`
	} `json:"namespaces"`
	ThresholdPriority      *int32          `json:"thresholdPriority"`
	StaticThresholds       *string         `json:"devLowNodeUtilizationThresholds"`
	DeviationThresholds    *string         `json:"devDeviationThresholds"`
	UtilizationProfile     string          `json:"devActualUtilizationProfile"`
	SoftTainter            *bool           `json:"devEnableSoftTainter"`
	EvictionsInBackground  bool            `json:"devEnableEvictionsInBackground"`
	MigrationCooldown      metav1.Duration `json:"devMigrationCooldown"`
	MaxMigrationCooldown   metav1.Duration `json:"devMaxMigrationCooldown"`
	MigrationHistoryWindow metav1.Duration `json:"devMigrationHistoryWindow"`

	PodLifetime                *metav1.Duration `json:"podLifetime"`
	ThresholdPriorityClassName string           `json:"thresholdPriorityClassName"`
	CompactionThresholds       *string          `json:"devHighNodeUtilizationThresholds"`
}

var (
	modes            = map[string]Mode{"": Predictive, "Predictive": Predictive, "Automatic": Automatic}
	managementStates = map[string]Management{
		"Managed": Managed, "Force": Managed, "Unmanaged": Unmanaged, "Removed": Removed,
	}
	// verboseLogLevels says of each log level whether it asks for more than the usual.
	verboseLogLevels = map[string]bool{"": false, "Normal": false, "Debug": true, "Trace": true, "TraceAll": true}

	protectedNamespaces = []string{"kube-system", "hypershift", "openshift", "openshift-*"}
)

// kubeDeschedulerReader reads one KubeDescheduler into a policy.
type kubeDeschedulerReader struct {
	findings
	spec   kubeDeschedulerSpec
	policy *Policy
}

func readKubeDescheduler(d manifest.Document, p *Policy) ([]string, error) {
	if d.APIVersion != kubeDeschedulerVersion {
		return nil, d.Wrap(fmt.Errorf("apiVersion: want %s, got %q", kubeDeschedulerVersion, d.APIVersion))
	}
	var object kubeDescheduler
	if err := d.DecodeStrict(&object); err != nil {
		return nil, err
	}
	r := kubeDeschedulerReader{findings{document: d}, object.Spec, p}
	r.readOperation()
	r.readProfiles()
	r.readLimits() // after the profiles, which have limits of their own
	r.readNamespaces()
	r.readCooldown()
	r.readUnused()
	return r.warnings, errors.Join(r.faults...)
}

func (r *kubeDeschedulerReader) readOperation() {
	r.policy.Mode = choose(&r.findings, "spec.mode", r.spec.Mode, modes)
	if state := r.spec.ManagementState; state != "" {
		r.policy.Management = choose(&r.findings, "spec.managementState", state, managementStates)
	}
	if seconds := r.spec.IntervalSeconds; seconds != nil {
		if *seconds < 1 {
			r.refuse("spec.deschedulingIntervalSeconds", "want 1 or more, got %d", *seconds)
		}
		r.policy.Interval = time.Duration(*seconds) * time.Second
	}
}

func (r *kubeDeschedulerReader) readLimits() {
	limit := func(field string, value *int32) *int {
		if value == nil {
			return nil
		}
		if *value < 0 {
			r.refuse("spec.evictionLimits."+field, "want 0 or more, got %d", *value)
		}
		return new(int(*value))
	}
	limits := &r.policy.Limits
	limits.Total = cmp.Or(limit("total", r.spec.EvictionLimits.Total), limits.Total)
	limits.PerNode = cmp.Or(limit("node", r.spec.EvictionLimits.Node), limits.PerNode)
}

func (r *kubeDeschedulerReader) readNamespaces() {
	const field = customizationsField + "namespaces"
	included, excluded := r.spec.Customizations.Namespaces.Included, r.spec.Customizations.Namespaces.Excluded
	if len(included) > 0 && len(excluded) > 0 {
		r.refuse(field, "set included or excluded, not both")
	}
	for _, name := range slices.Concat(included, excluded) {
		// An entry that can match nothing would leave unprotected what it was meant to protect.
		if _, err := path.Match(name, ""); err != nil || name == "" || name != strings.ToLower(name) || strings.ContainsAny(name, ", ") {
			r.refuse(field, "%q is not a namespace; want one lower-case name an entry", name)
		}
	}
	for i, name := range included {
		if !(Namespaces{Exclude: protectedNamespaces}).Allows(name) {
			r.refuse(fmt.Sprintf("%s.included[%d]", field, i), "%s is protected, and cannot be included", name)
		}
	}

	namespaces := &r.policy.Namespaces
	if len(included) > 0 {
		namespaces.Include = included
	}
	for _, name := range slices.Concat(protectedNamespaces, excluded) {
		if !slices.Contains(namespaces.Exclude, name) {
			namespaces.Exclude = append(namespaces.Exclude, name)
		}
	}
}

func (r *kubeDeschedulerReader) readCooldown() {
	duration := func(field string, value metav1.Duration) time.Duration {
		if value.Duration < 0 {
			r.refuse(customizationsField+field, "want a positive duration, got %s", value.Duration)
		}
		return max(0, value.Duration)
	}
	c, cooldown := r.spec.Customizations, &r.policy.Cooldown
	cooldown.Base = cmp.Or(duration("devMigrationCooldown", c.MigrationCooldown), cooldown.Base)
	cooldown.Max = cmp.Or(duration("devMaxMigrationCooldown", c.MaxMigrationCooldown), cooldown.Max)
	cooldown.Window = cmp.Or(duration("devMigrationHistoryWindow", c.MigrationHistoryWindow), cooldown.Window)
	if cooldown.Max < cooldown.Base {
		r.refuse(customizationsField+"devMaxMigrationCooldown", "%s is below devMigrationCooldown, %s", cooldown.Max, cooldown.Base)
	}
}

// readUnused accounts for the settings that do not reach the policy.
func (r *kubeDeschedulerReader) readUnused() {
	c := r.spec.Customizations
	if c.PodLifetime != nil {
		r.warn(customizationsField+"podLifetime", "has no effect without the profile LifecycleAndUtilization")
	}
	if c.CompactionThresholds != nil {
		r.warn(customizationsField+"devHighNodeUtilizationThresholds", "has no effect without the profile CompactAndScale")
	}
	if c.ThresholdPriorityClassName != "" {
		r.refuse(customizationsField+"thresholdPriorityClassName", "not supported yet; give the class's value as thresholdPriority")
	}
	if c.EvictionsInBackground {
		r.warn(customizationsField+"devEnableEvictionsInBackground", "has no effect, as a VM is migrated and never evicted")
	}
	if choose(&r.findings, "spec.logLevel", r.spec.LogLevel, verboseLogLevels) {
		r.warn("spec.logLevel", "has no effect; the command line sets the log level")
	}
	if choose(&r.findings, "spec.operatorLogLevel", r.spec.OperatorLogLevel, verboseLogLevels) {
		r.warn("spec.operatorLogLevel", "has no effect; the command line sets the log level")
	}
	if len(r.spec.Overrides) > 0 {
		r.warn("spec.unsupportedConfigOverrides", "has no effect")
	}
}
