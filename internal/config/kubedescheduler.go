package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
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
	modes            = map[string]policy.Mode{"": policy.Predictive, "Predictive": policy.Predictive, "Automatic": policy.Automatic}
	managementStates = map[string]policy.Management{
		"Managed": policy.Managed, "Force": policy.Managed, "Unmanaged": policy.Unmanaged, "Removed": policy.Removed,
	}
	// verboseLogLevels says of each log level whether it asks for more than the usual.
	verboseLogLevels = map[string]bool{"": false, "Normal": false, "Debug": true, "Trace": true, "TraceAll": true}
)

// kubeDeschedulerReader reads one KubeDescheduler into a policy.
type kubeDeschedulerReader struct {
	findings
	spec   kubeDeschedulerSpec
	policy *policy.Policy
	// goals are this document's own.
	goals policy.Goals
}

func readKubeDescheduler(d manifest.Document, p *policy.Policy) ([]string, error) {
	if d.APIVersion != kubeDeschedulerVersion {
		return nil, wrongVersion(d, kubeDeschedulerVersion)
	}
	var object kubeDescheduler
	r := kubeDeschedulerReader{findings: findings{document: d}, policy: p}
	if !r.decodePart("", d.JSON, &object) {
		return nil, errors.Join(r.faults...)
	}
	r.spec = object.Spec
	r.readOperation()
	r.readProfiles()
	r.readLimits() // after the profiles, which have limits of their own
	r.readNamespaces()
	r.readCooldown()
	r.readUnused()
	return r.warnings, errors.Join(r.faults...)
}

// readOwnKubeDescheduler reads the object that an API server has accepted. The operator gains
// fields with each release, so one that is unknown here is not a typo, and must not stop all work.
func readOwnKubeDescheduler(d manifest.Document, p *policy.Policy) ([]string, error) {
	var known kubeDescheduler
	if err := d.Decode(&known); err != nil {
		return nil, err
	}
	var warnings []string
	if unknown, ok := d.DecodeStrict(&kubeDescheduler{}).(interface{ Unwrap() []error }); ok {
		for _, err := range unknown.Unwrap() {
			warnings = append(warnings, fmt.Sprintf("%v (this release does not know the field, so it has no effect)", err))
		}
	}
	d.JSON, _ = json.Marshal(known) // it came from JSON
	more, err := readKubeDescheduler(d, p)
	return append(warnings, more...), err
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
	limits := &r.policy.Limits
	limits.Total = cmp.Or(r.optionalCount("spec.evictionLimits.total", r.spec.EvictionLimits.Total), limits.Total)
	limits.PerNode = cmp.Or(r.optionalCount("spec.evictionLimits.node", r.spec.EvictionLimits.Node), limits.PerNode)
}

func (r *kubeDeschedulerReader) readNamespaces() {
	const field = customizationsField + "namespaces"
	included, excluded := r.spec.Customizations.Namespaces.Included, r.spec.Customizations.Namespaces.Excluded
	if len(included) > 0 && len(excluded) > 0 {
		r.refuse(field, "set included or excluded, not both")
	}
	for _, name := range slices.Concat(included, excluded) {
		r.checkNamespaceEntry(field, name)
	}
	for i, name := range included {
		if !(policy.Namespaces{Exclude: wellknown.OpenShiftNamespaces()}).Allows(name) {
			r.refuse(fmt.Sprintf("%s.included[%d]", field, i), "%s is protected, and cannot be included", name)
		}
	}

	namespaces := &r.policy.Namespaces
	if len(included) > 0 {
		namespaces.Include = included
	}
	for _, name := range slices.Concat(wellknown.OpenShiftNamespaces(), excluded) {
		if !slices.Contains(namespaces.Exclude, name) {
			namespaces.Exclude = append(namespaces.Exclude, name)
		}
	}
}

func (r *kubeDeschedulerReader) readCooldown() {
	c, cooldown := r.spec.Customizations, &r.policy.Cooldown
	takeCooldown(cooldown, policy.Cooldown{
		Base:   r.elapsed(customizationsField+"devMigrationCooldown", c.MigrationCooldown),
		Max:    r.elapsed(customizationsField+"devMaxMigrationCooldown", c.MaxMigrationCooldown),
		Window: r.elapsed(customizationsField+"devMigrationHistoryWindow", c.MigrationHistoryWindow),
	})
	if cooldown.Max < cooldown.Base {
		r.refuse(customizationsField+"devMaxMigrationCooldown", "%s is below devMigrationCooldown, %s", cooldown.Max, cooldown.Base)
	}
}

// readUnused accounts for the settings that do not reach the policy.
func (r *kubeDeschedulerReader) readUnused() {
	c := r.spec.Customizations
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
