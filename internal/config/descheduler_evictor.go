package config

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

type evictorArgs struct {
	metav1.TypeMeta   `json:",inline"`
	NodeSelector      string                `json:"nodeSelector"`
	LabelSelector     *metav1.LabelSelector `json:"labelSelector"`
	NamespaceSelector *metav1.LabelSelector `json:"namespaceLabelSelector"`
	NodeFit           *bool                 `json:"nodeFit"`
	MinReplicas       int32                 `json:"minReplicas"`
	MinPodAge         metav1.Duration       `json:"minPodAge"`
	NoEvictionPolicy  string                `json:"noEvictionPolicy"`
	PriorityThreshold struct {
		Value *int32 `json:"value"`
		Name  string `json:"name"`
	} `json:"priorityThreshold"`
	PodProtections struct {
		DefaultDisabled []string `json:"defaultDisabled"`
		ExtraEnabled    []string `json:"extraEnabled"`
		Config          struct {
			PodsWithPVC struct {
				ProtectedStorageClasses []struct {
					Name string `json:"name"`
				} `json:"protectedStorageClasses"`
			} `json:"PodsWithPVC"`
		} `json:"config"`
	} `json:"podProtections"`
	protectionSwitches `json:",inline"`
}

// protectionSwitches are the older way to say what podProtections does.
type protectionSwitches struct {
	EvictLocalStorage   bool `json:"evictLocalStoragePods"`
	EvictDaemonSet      bool `json:"evictDaemonSetPods"`
	EvictSystemCritical bool `json:"evictSystemCriticalPods"`
	EvictFailedBare     bool `json:"evictFailedBarePods"`
	IgnorePVC           bool `json:"ignorePvcPods"`
	IgnoreWithoutPDB    bool `json:"ignorePodsWithoutPDB"`
}

// mandatoryNoEviction says of each noEvictionPolicy whether the annotation binds.
var mandatoryNoEviction = map[string]bool{"": false, "Preferred": false, "Mandatory": true}

const alwaysChecksFit = "has no effect; nothing is moved unless it fits elsewhere"

// evictorReader reads the arguments of a profile's DefaultEvictor.
type evictorReader struct{ *findings }

func (r evictorReader) read(call pluginCall) policy.Scope {
	var args evictorArgs
	r.decodePart(call.field, call.args, &args)
	at := call.field + "."
	switches := r.readSwitches(at, args)
	scope := policy.Scope{
		NamespaceSelector: r.selectorObject(at+"namespaceLabelSelector", args.NamespaceSelector),
		Protect: policy.Protections{
			Unless:              r.selectorObject(at+"labelSelector", args.LabelSelector),
			LocalStorage:        !switches.EvictLocalStorage,
			PVC:                 switches.IgnorePVC,
			StorageClasses:      r.protectedClasses(at+"podProtections.config.PodsWithPVC", args, switches.IgnorePVC),
			PreferNoEviction:    choose(r.findings, at+"noEvictionPolicy", args.NoEvictionPolicy, mandatoryNoEviction),
			WithoutBudget:       switches.IgnoreWithoutPDB,
			MinReplicas:         *r.optionalCount(at+"minReplicas", &args.MinReplicas),
			MinAge:              r.elapsed(at+"minPodAge", args.MinPodAge),
			EvictDaemonSetPods:  switches.EvictDaemonSet,
			EvictFailedBarePods: switches.EvictFailedBare,
		},
	}
	if args.NodeSelector != "" {
		scope.Destinations = r.selectorText(at+"nodeSelector", args.NodeSelector)
	}
	if args.NodeFit != nil && !*args.NodeFit {
		r.warn(at+"nodeFit", alwaysChecksFit)
	}
	switch threshold := args.PriorityThreshold; {
	case !switches.EvictSystemCritical:
		r.checkPriority(at+"priorityThreshold.value", threshold.Value, at+"priorityThreshold.name", threshold.Name)
		scope.Protect.Priority, scope.Protect.PriorityClass = protectedPriority(threshold.Value, threshold.Name)
	case threshold.Value != nil || threshold.Name != "":
		r.warn(at+"priorityThreshold", "has no effect where system-critical pods may be evicted, as in the descheduler")
	}
	return scope
}

// readSwitches returns the protections in their older form, whichever form was used.
func (r evictorReader) readSwitches(at string, args evictorArgs) protectionSwitches {
	s, lists := args.protectionSwitches, args.PodProtections
	if s != (protectionSwitches{}) && len(lists.DefaultDisabled)+len(lists.ExtraEnabled) > 0 {
		r.refuse(at+"podProtections", "conflicts with the evict...Pods and ignore... switches; keep one form")
	}
	turnOn := func(field string, names []string, choices map[string]*bool) {
		for _, on := range chooseEach(r.findings, at+"podProtections."+field, names, choices) {
			*on = true
		}
	}
	turnOn("defaultDisabled", lists.DefaultDisabled, map[string]*bool{
		"PodsWithLocalStorage": &s.EvictLocalStorage,
		"DaemonSetPods":        &s.EvictDaemonSet,
		"SystemCriticalPods":   &s.EvictSystemCritical,
		"FailedBarePods":       &s.EvictFailedBare,
	})
	turnOn("extraEnabled", lists.ExtraEnabled, map[string]*bool{
		"PodsWithPVC":            &s.IgnorePVC,
		"PodsWithoutPDB":         &s.IgnoreWithoutPDB,
		"PodsWithResourceClaims": new(bool), // these never move
	})
	return s
}

func (r evictorReader) protectedClasses(field string, args evictorArgs, protected bool) (names []string) {
	for i, class := range args.PodProtections.Config.PodsWithPVC.ProtectedStorageClasses {
		if class.Name == "" {
			r.refuse(fmt.Sprintf("%s.protectedStorageClasses[%d].name", field, i), "is required")
		}
		names = append(names, class.Name)
	}
	if len(names) > 0 && !protected {
		r.warn(field, "has no effect without PodsWithPVC in podProtections.extraEnabled")
		return nil
	}
	return names
}

func (f *findings) checkPriority(valueField string, value *int32, classField, class string) {
	if value != nil && class != "" {
		f.refuse(classField, "conflicts with %s; keep one", valueField)
	}
	if value != nil && *value > policy.SystemCritical {
		f.refuse(valueField, "want at most %d, got %d", policy.SystemCritical, *value)
	}
	if class == "system-node-critical" {
		f.refuse(classField, "want system-cluster-critical or a lower class, got %s", class)
	}
}

func protectedPriority(value *int32, class string) (*int32, string) {
	if class != "" {
		return nil, class
	}
	return cmp.Or(value, new(policy.SystemCritical)), ""
}
