package saved

import (
	"encoding/json"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// KubeDescheduler holds the settings of OpenShift's object that bear on a plan.
type KubeDescheduler struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        struct {
		Namespace string `json:"namespace"`
		Name      string `json:"name"`
	} `json:"metadata"`
	Spec struct {
		Profiles        []string        `json:"profiles,omitempty"`
		Mode            string          `json:"mode,omitempty"`
		ManagementState string          `json:"managementState,omitempty"`
		IntervalSeconds json.RawMessage `json:"deschedulingIntervalSeconds,omitempty"`
		EvictionLimits  json.RawMessage `json:"evictionLimits,omitempty"`
		LogLevel        string          `json:"logLevel,omitempty"`
		OperatorLevel   string          `json:"operatorLogLevel,omitempty"`
		Customizations  customizations  `json:"profileCustomizations,omitzero"`
	} `json:"spec"`
}

type customizations struct {
	Namespaces struct {
		Included []string `json:"included,omitempty"`
		Excluded []string `json:"excluded,omitempty"`
	} `json:"namespaces,omitzero"`
	PriorityClass      string `json:"thresholdPriorityClassName,omitempty"`
	UtilizationProfile string `json:"devActualUtilizationProfile,omitempty"`

	Priority              json.RawMessage `json:"thresholdPriority,omitempty"`
	PodLifetime           json.RawMessage `json:"podLifetime,omitempty"`
	StaticThresholds      json.RawMessage `json:"devLowNodeUtilizationThresholds,omitempty"`
	DeviationThresholds   json.RawMessage `json:"devDeviationThresholds,omitempty"`
	CompactionThresholds  json.RawMessage `json:"devHighNodeUtilizationThresholds,omitempty"`
	SoftTainter           json.RawMessage `json:"devEnableSoftTainter,omitempty"`
	EvictionsInBackground json.RawMessage `json:"devEnableEvictionsInBackground,omitempty"`
	Cooldown              json.RawMessage `json:"devMigrationCooldown,omitempty"`
	MaxCooldown           json.RawMessage `json:"devMaxMigrationCooldown,omitempty"`
	HistoryWindow         json.RawMessage `json:"devMigrationHistoryWindow,omitempty"`
}

// namespaceList puts in each pattern's place the namespaces that it matches, since no alias would.
func (c fileCopier) namespaceList(entries, namespaces, except []string) (names []string) {
	for _, entry := range entries {
		listed := policy.Namespaces{Include: []string{entry}, Exclude: except}
		matches := slices.DeleteFunc(slices.Clone(namespaces), func(name string) bool { return !listed.Allows(name) })
		if len(matches) == 0 {
			matches = []string{entry} // an empty list would include all
		}
		names = append(names, each(matches, c.name)...)
	}
	return names
}

func (c fileCopier) kubeDescheduler(k KubeDescheduler, namespaces []string) KubeDescheduler {
	expand := func(entries []string) []string {
		return c.namespaceList(entries, namespaces, wellknown.OpenShiftNamespaces())
	}
	custom := &k.Spec.Customizations
	custom.Namespaces.Included, custom.Namespaces.Excluded = expand(custom.Namespaces.Included), expand(custom.Namespaces.Excluded)
	custom.PriorityClass = c.className(custom.PriorityClass)
	if strings.HasPrefix(custom.UtilizationProfile, "query:") {
		custom.UtilizationProfile = "query:" + savedScore(custom.UtilizationProfile)
	}
	return k
}

// savedScore stands in for a query, whose answers the readings hold. A recording rule's name
// has no labels to hide, and may mean one of the built-in profiles.
func savedScore(profile string) string {
	query := strings.TrimSpace(strings.TrimPrefix(profile, "query:"))
	if strings.HasPrefix(query, "descheduler:") && !strings.ContainsAny(query, "{( ") {
		return query
	}
	return "anonymized"
}
