package config

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// rebalancePolicy is the file form of Policy. To add a key, add a field with the Go name of the one
// that it sets: that is enough to read, merge, check and print it. Nil is a key that the file leaves out.
// A field's comment is its text in the JSON Schema and the manual, which `go test -update` writes.
//
// Tags: min and max bound a number or a duration; enum lists the valid words; nil is the word that stands
// for no number; required refuses a missing key; merge is "add" for a list that grows, and "replace" for
// an object that is taken whole; policy is "-" for a key with no field of its own in Policy.
type rebalancePolicy struct {
	// The version of this format.
	APIVersion string `json:"apiVersion" policy:"-" enum:"virt-rebalancer.io/v1alpha1" required:"true"`
	// The name of this format.
	Kind string `json:"kind" policy:"-" enum:"RebalancePolicy" required:"true"`
	// Free for tools such as Kustomize. Its name appears in messages.
	Metadata json.RawMessage `json:"metadata,omitempty" policy:"-"`
	// The controller writes it in the custom resource. A file's is ignored.
	Status json.RawMessage `json:"status,omitempty" policy:"-"`
	// What the files are applied on top of: the built-in policy, or only the defaults of this table.
	// Unless it is set, that is Empty where a file has goals, and otherwise BuiltIn.
	Base *base `json:"base,omitempty" policy:"-" enum:"BuiltIn,Empty"`
	// Manual moves only what is approved. Predictive plans and reports, but moves and taints nothing.
	Mode *string `json:"mode,omitempty" enum:"Automatic,Manual,Predictive"`
	// Unmanaged pauses everything. Removed also takes the soft taints off.
	Management *string `json:"managementState,omitempty" enum:"Managed,Unmanaged,Removed"`
	// The time between the controller's cycles.
	Interval *duration `json:"interval,omitempty" min:"1s"`
	// The nodes that are sources and destinations.
	Nodes *selector `json:"nodeSelector,omitempty"`
	// Where KubeVirt is installed, use only the nodes that can run VMs.
	VirtualizationNodesOnly *bool `json:"virtualizationNodesOnly,omitempty"`
	// The node label whose values are the groups within which hosts are compared.
	// Without it, hosts are one group when a movable workload is allowed on both.
	HostGroupLabel *labelKey `json:"hostGroupLabel,omitempty"`
	// The sizes between which compaction and capacity keep host groups.
	HostGroups []hostGroupKeys `json:"hostGroups,omitzero"`
	// The namespaces whose workloads may move, for every goal.
	Namespaces *namespacesKeys `json:"namespaces,omitempty"`
	// Bounds on moves, on top of KubeVirt's own.
	Limits *limitsKeys `json:"limits,omitempty"`
	// When moves may start.
	Schedule *scheduleKeys `json:"schedule,omitempty"`
	// The actual use past which no move takes a node.
	Ceilings *ceilingsKeys `json:"ceilings,omitempty"`
	// How long a VM stays in place after a migration.
	Cooldown *cooldownKeys `json:"cooldown,omitempty"`
	// The price of a migration, which a load move's gain must exceed.
	Cost *costKeys `json:"cost,omitempty"`
	// The two spans of history that must agree before load counts as lasting.
	Windows *windowsKeys `json:"loadHistory,omitempty"`
	// Replaces an evicted pod's own termination grace period.
	GracePeriod *duration `json:"evictionGracePeriod,omitempty"`
	// The Prometheus to read. The command line's flags win over it.
	Prometheus *prometheusKeys `json:"prometheus,omitempty"`
	// What to repair. Where a goal is a list, each entry has its own scope, and an empty list switches it off.
	Goals *goalsKeys `json:"goals,omitempty"`
	// Keeps room to restart every VM after a failure. It is off unless set.
	Failover *failoverKeys `json:"failover,omitempty"`
	// Rules for destinations, as in the scheduler's Policy file.
	Placement *placementKeys `json:"placement,omitempty"`
	// Terms of their own for some workloads. All the rules that select a workload bind it.
	WorkloadRules []workloadRuleKeys `json:"workloadRules,omitzero"`
	// The schedulers' profiles. A pod whose schedulerName is neither default-scheduler nor listed is not evicted for balance.
	Schedulers []schedulerKeys `json:"schedulers,omitzero"`
	// A host-passthrough VM goes only to a host with the same CPU model and features.
	HostPassthrough *hostPassthroughKeys `json:"hostPassthrough,omitempty"`
}

type workloadRuleKeys struct {
	// Its name in plans and explanations.
	Name *string `json:"name,omitempty" required:"true"`
	// The namespaces of its workloads. Without it, all.
	Namespaces *namespacesKeys `json:"namespaces,omitempty"`
	// Matched against the labels of a pod or a VMI. Without it, all workloads of those namespaces.
	Selector *selector `json:"workloadSelector,omitempty"`
	// The only nodes that they may run on. It binds every goal and drains, and a workload elsewhere is moved under Rules.
	Nodes *selector `json:"nodeSelector,omitempty"`
	// When their balancing moves may start, within the policy's own schedule.
	Schedule *scheduleKeys `json:"schedule,omitempty"`
	// The most balancing migrations of them, in each namespace, within any 24 hours.
	MigrationsPerDay *intstr.IntOrString `json:"migrationsPerDay,omitempty" min:"0" nil:"unlimited"`
	// Their mode, in place of the policy's, unless that is Predictive. Of several rules, the strictest holds.
	Mode *string `json:"mode,omitempty" enum:"Automatic,Manual,Predictive"`
}

type schedulerKeys struct {
	// The schedulerName of the pods that it places.
	Name *string `json:"name,omitempty" required:"true"`
	// How it ranks nodes: by LeastAllocated, unless this is set. No pod of a Custom profile is evicted for balance.
	Scoring *string `json:"scoring,omitempty" enum:"LeastAllocated,MostAllocated,Custom"`
	// The share of the nodes that it looks for before it scores. With 0, that follows the cluster's size.
	PercentageOfNodesToScore *int32 `json:"percentageOfNodesToScore,omitempty" min:"0" max:"100"`
	// What a pod without spread constraints gets: Kubernetes' own soft spread, unless this is List.
	DefaultingType *string `json:"defaultingType,omitempty" enum:"System,List"`
	// With List, the constraints of a pod that has none. They count as the pod's own.
	DefaultConstraints []constraintKeys `json:"defaultConstraints,omitzero"`
}

type constraintKeys struct {
	// The node label whose values are the domains.
	TopologyKey *labelKey `json:"topologyKey,omitempty" required:"true"`
	// The most by which two domains' counts may differ.
	MaxSkew *int32 `json:"maxSkew,omitempty" min:"1" required:"true"`
	// Whether it is a rule or a preference.
	WhenUnsatisfiable *string `json:"whenUnsatisfiable,omitempty" enum:"DoNotSchedule,ScheduleAnyway" required:"true"`
}

type hostPassthroughKeys struct {
	// Lets it move where the hosts' labels do not tell their CPUs, but never to a CPU that is known to differ.
	AllowUnknownCPU *bool `json:"allowUnknownCPU,omitempty"`
}

type hostGroupKeys struct {
	// The group's name in a plan: a value of hostGroupLabel, or default.
	Name *string `json:"name,omitempty" required:"true"`
	// The fewest hosts that it keeps.
	Min *int32 `json:"min,omitempty" min:"0"`
	// The most hosts that it may grow to.
	Max *intstr.IntOrString `json:"max,omitempty" min:"0" nil:"unlimited"`
	// Of the groups that would help, the one with the highest grows first.
	Priority *int32 `json:"priority,omitempty" min:"0"`
}

type namespacesKeys struct {
	// Names, or patterns such as clusters-*. Empty is every namespace.
	Include []namespacePattern `json:"include,omitzero"`
	// Names or patterns. They win over include, and add to those of earlier files.
	Exclude []namespacePattern `json:"exclude,omitzero" merge:"add"`
}

type limitsKeys struct {
	// The most moves in one wave. 0 allows none.
	Total *intstr.IntOrString `json:"total,omitempty" min:"0" nil:"unlimited"`
	// The most moves off one node in a wave.
	PerNode *intstr.IntOrString `json:"perNode,omitempty" min:"0" nil:"unlimited"`
	// The most moves of one namespace in a wave.
	PerNamespace *intstr.IntOrString `json:"perNamespace,omitempty" min:"0" nil:"unlimited"`
	// The most moves in a whole plan.
	PlanSize *int32 `json:"perPlan,omitempty" min:"1"`
	// How long the search for moves may take. Past it, the plan so far is used. 0s is no limit.
	PlanningTime *duration `json:"planningTime,omitempty" min:"0s"`
	// The most migrations that start within any 60 minutes.
	MigrationsPerHour *intstr.IntOrString `json:"migrationsPerHour,omitempty" min:"0" nil:"unlimited"`
}

type scheduleKeys struct {
	// The zone of the windows' days and times, such as Europe/Berlin. Without it, UTC.
	TimeZone *zoneName `json:"timeZone,omitempty"`
	// A move starts only within one of these. Empty is at any time.
	Windows []timeWindowKeys `json:"windows,omitzero"`
}

type timeWindowKeys struct {
	// The days on which it opens: Mon, Tue, Wed, Thu, Fri, Sat, Sun. Empty is every day.
	Days []weekday `json:"days,omitzero"`
	// When it opens, such as "22:00". Without it, at the start of the day.
	From *clockTime `json:"from,omitempty"`
	// When it closes: on the next day, if that is before from. Without it, at the end of the day.
	To *clockTime `json:"to,omitempty"`
}

type ceilingsKeys struct {
	// Only a move that repairs a broken rule may pass it.
	CPU *percent `json:"cpuPercent,omitempty" min:"1"`
	// No move passes it.
	Memory *percent `json:"memoryPercent,omitempty" min:"1"`
}

type cooldownKeys struct {
	// The cooldown after one migration. It doubles with each further one within the window.
	Base *duration `json:"base,omitempty"`
	// The longest cooldown.
	Max *duration `json:"max,omitempty"`
	// How long a migration counts towards the doubling.
	Window *duration `json:"window,omitempty"`
}

type costKeys struct {
	// The speed of a migration, where KubeVirt sets no lower limit.
	Bandwidth *byteCount `json:"bytesPerSecond,omitempty"`
	// The fall in load that each GiB to copy has to earn.
	PerGiB *percent `json:"gainPercentPerGiB,omitempty"`
}

type windowsKeys struct {
	// The span that stands for the present.
	Short *duration `json:"short,omitempty" min:"1m"`
	// The span that tells lasting load from a burst.
	Long *duration `json:"long,omitempty" min:"1m"`
}

type prometheusKeys struct {
	// An http or https address.
	URL *httpURL `json:"url,omitempty"`
	// A Secret that holds a bearer token under the key prometheusAuthToken.
	TokenSecret *secretKeys `json:"tokenSecret,omitempty" merge:"replace"`
	// PromQL label matchers that select this cluster's series in a store of several, such as cluster="prod".
	LabelMatcher *labelMatcher `json:"labelMatcher,omitempty"`
	// HTTP headers by name, such as X-Scope-OrgID. They are sent only to a URL that you name.
	Headers map[string]string `json:"headers,omitzero"`
}

type secretKeys struct {
	// The Secret's namespace.
	Namespace *string `json:"namespace,omitempty" required:"true"`
	// The Secret's name.
	Name *string `json:"name,omitempty" required:"true"`
}

type placementKeys struct {
	// Node labels. A Service's workloads stay on nodes that share their values.
	ServiceAffinity []labelKey `json:"serviceAffinity,omitzero"`
	// Restricts destinations by their labels.
	LabelsPresence []labelsPresenceKeys `json:"labelsPresence,omitzero"`
	// Prefers the value of a node label under which a Service has fewest workloads.
	ServiceAntiAffinity []serviceAntiAffinityKeys `json:"serviceAntiAffinity,omitzero"`
	// Prefers destinations that have a label, or lack it.
	LabelPreference []labelPreferenceKeys `json:"labelPreference,omitzero"`
}

type labelsPresenceKeys struct {
	// Node labels.
	Labels []labelKey `json:"labels,omitzero" required:"true"`
	// True asks for all of the labels, and false for none.
	Presence *bool `json:"presence,omitempty"`
}

type serviceAntiAffinityKeys struct {
	// A node label.
	Label *labelKey `json:"label,omitempty" required:"true"`
	// Its weight among the preferences.
	Weight *int32 `json:"weight,omitempty" min:"1"`
}

type labelPreferenceKeys struct {
	// A node label.
	Label *labelKey `json:"label,omitempty" required:"true"`
	// True prefers nodes with the label, and false those without.
	Presence *bool `json:"presence,omitempty"`
	// Its weight among the preferences.
	Weight *int32 `json:"weight,omitempty" min:"1"`
}

type goalsKeys struct {
	// Moves workloads off nodes with a taint that they do not tolerate.
	Taints []taintsKeys `json:"taints,omitzero"`
	// Moves workloads to nodes that their node selector and affinity ask for.
	NodeAffinity []affinityKeys `json:"nodeAffinity,omitzero"`
	// Repairs the skew of topology spread constraints.
	TopologySpread []topologySpreadKeys `json:"topologySpread,omitzero"`
	// Separates workloads that asked not to be together.
	AntiAffinity []affinityKeys `json:"podAntiAffinity,omitzero"`
	// Spreads the replicas of one owner, or the VMs of one node pool, over the nodes.
	Duplicates []duplicatesKeys `json:"duplicates,omitzero"`
	// Migrates VMs to make room for one that is Pending, or for someone else's stuck migration.
	Pending *pendingKeys `json:"pending,omitempty"`
	// Relieves nodes whose workloads wait, cools hot ones, and parts workloads that peak together.
	Load *loadKeys `json:"load,omitempty"`
	// Empties underused nodes.
	Compact *compactKeys `json:"compact,omitempty"`
	// Evicts the pods of which all that an entry sets is true.
	Lifetime []lifetimeKeys `json:"lifetime,omitzero"`
	// Evicts pods that keep restarting.
	Restarts []restartsKeys `json:"restarts,omitzero"`
	// Removes pods in the phase Failed.
	FailedPods []failedPodsKeys `json:"failedPods,omitzero"`
}

type scoped struct {
	// The workloads that this goal may move.
	Scope *scopeKeys `json:"scope,omitempty"`
}

type switchable struct {
	// False switches off what an earlier file enabled.
	Enabled *bool `json:"enabled,omitempty" policy:"-"`
}

func (s switchable) switchedOff() bool { return s.Enabled != nil && !*s.Enabled }

type scopeKeys struct {
	// Narrows the policy's namespaces by name, with include and exclude.
	Namespaces *namespacesKeys `json:"namespaces,omitempty"`
	// Narrows them by their labels.
	NamespaceSelector *selector `json:"namespaceSelector,omitempty"`
	// Matched against the labels of a pod, or of a VM's launcher pod.
	Selector *selector `json:"workloadSelector,omitempty"`
	// The nodes to which this goal may move a workload.
	Destinations *selector `json:"destinationSelector,omitempty"`
	// What stays. The descheduler's evict annotation lifts these protections.
	Protect *protectKeys `json:"protect,omitempty"`
}

type protectKeys struct {
	// Pods and VMs that this does not select.
	Unless *selector `json:"unlessSelected,omitempty"`
	// Pods and VMs of this priority or higher.
	Priority *intstr.IntOrString `json:"fromPriority,omitempty" nil:"none"`
	// Pods and VMs of this class's priority or higher; all, if it does not exist.
	PriorityClass *string `json:"fromPriorityClass,omitempty"`
	// Pods and VMs that started more recently.
	MinAge *duration `json:"youngerThan,omitempty"`
	// Pods with emptyDir or hostPath volumes.
	LocalStorage *bool `json:"localStorage,omitempty"`
	// Pods with persistent volume claims.
	PVC *bool `json:"pvc,omitempty"`
	// Narrows pvc to claims of these storage classes.
	StorageClasses []string `json:"pvcStorageClasses,omitzero"`
	// Pods with the descheduler's prefer-no-eviction annotation.
	PreferNoEviction *bool `json:"preferNoEviction,omitempty"`
	// Pods that no PodDisruptionBudget covers.
	WithoutBudget *bool `json:"withoutDisruptionBudget,omitempty"`
	// Pods whose owner has fewer replicas.
	MinReplicas *int32 `json:"fewerReplicasThan,omitempty" min:"0"`
	// The pods of DaemonSets. False lets lifetime, restarts and failedPods evict them.
	EvictDaemonSetPods *opposite `json:"daemonSetPods,omitempty"`
	// Failed pods that have no owner.
	EvictFailedBarePods *opposite `json:"failedBarePods,omitempty"`
	// Hosted etcd, a hosted control plane's only Ready replica, KubeVirt's components, Prometheus and virt-rebalancer.
	EvictVitalPods *opposite `json:"vitalPods,omitempty"`
}

type taintsKeys struct {
	// Counts PreferNoSchedule taints as well as NoSchedule, except for the soft taints.
	PreferNoSchedule *bool `json:"preferNoSchedule,omitempty"`
	// The taints that count, as key or key=value. Empty is all.
	Included []string `json:"include,omitzero"`
	// The taints that do not count.
	Excluded []string `json:"exclude,omitzero"`
	scoped
}

type affinityKeys struct {
	// Repairs required terms.
	Required *bool `json:"required,omitempty"`
	// Repairs preferred terms.
	Preferred *bool `json:"preferred,omitempty"`
	scoped
}

type topologySpreadKeys struct {
	// Repairs DoNotSchedule constraints.
	Hard *bool `json:"doNotSchedule,omitempty"`
	// Repairs ScheduleAnyway constraints.
	Soft *bool `json:"scheduleAnyway,omitempty"`
	scoped
}

type duplicatesKeys struct {
	// Ignores the pods of these kinds of owner.
	ExcludeOwnerKinds []string `json:"excludeOwnerKinds,omitzero"`
	scoped
}

type pendingKeys struct {
	switchable
	scoped
}

type failoverKeys struct {
	// How many hosts, or values of topologyKey, may be lost at once. 0 switches it off.
	Count *int32 `json:"count,omitempty" min:"0"`
	// The node label whose values fail together, such as a rack's. Without it, each host fails by itself.
	TopologyKey *labelKey `json:"topologyKey,omitempty"`
	scoped
}

type loadKeys struct {
	switchable
	// What a node's load is read from.
	Source *string `json:"source,omitempty" enum:"Prometheus,MetricsServer,Requests"`
	// How Prometheus scores a node: by PrometheusCPUCombined, unless this or query is set.
	Profile *string `json:"profile,omitempty" enum:"PrometheusCPUCombined,PrometheusCPUMemoryCombinedProfile,PrometheusCPUUsage,MemoryUsage,PrometheusCPUPSIPressure,PrometheusCPUPSIPressureByUtilization,PrometheusMemoryPSIPressure,PrometheusIOPSIPressure,Query"`
	// PromQL that scores each node from 0 to 1, which is 100 percent.
	Query *string `json:"query,omitempty"`
	// For Prometheus. Unless set, a node is cool at the mean, and hot over 10 points above it.
	Thresholds *thresholdsKeys `json:"thresholds,omitempty" merge:"replace"`
	// For the other sources: thresholds by resource name. A node is hot if any resource is, and cool if all are.
	Resources map[corev1.ResourceName]thresholdsKeys `json:"resourceThresholds,omitzero"`
	// Acts only in a group with more cool nodes than this. 0 asks for none.
	MoreCoolNodesThan *int32 `json:"moreCoolNodesThan,omitempty" min:"0"`
	// The most moves of this goal off one node in a wave.
	PerNode *intstr.IntOrString `json:"limitPerNode,omitempty" min:"0" nil:"unlimited"`
	// Steers new workloads away from busy nodes with PreferNoSchedule taints.
	SoftTaints *bool `json:"softTaints,omitempty"`
	// Trades moves for balance. It is Balanced unless set. ContentionOnly moves only to end or avert contention.
	Eagerness *string `json:"eagerness,omitempty" enum:"ContentionOnly,Conservative,Balanced,Eager"`
	// Relieves a node that is short of memory, also under a profile of CPU alone. It is true unless profile or query is set.
	RelieveMemory *bool `json:"relieveMemory,omitempty"`
	// The least fall in load that is worth a move.
	MinGain *percent `json:"minGainPercent,omitempty"`
	scoped
}

type thresholdsKeys struct {
	// A node at or under it is cool.
	Low *percent `json:"lowPercent,omitempty" required:"true"`
	// A node over it is hot.
	High *percent `json:"highPercent,omitempty" required:"true"`
	// Makes the two into distances below and above the mean of the host group.
	Deviation *bool `json:"deviation,omitempty"`
}

type compactKeys struct {
	switchable
	// Shares of requests, by resource name. A node at or under all of them is underused.
	Below map[corev1.ResourceName]percent `json:"underusedPercent,omitzero"`
	// Acts only with more underused nodes than this.
	MoreUnderusedNodesThan *int32 `json:"moreUnderusedNodesThan,omitempty" min:"0"`
	// Moves only workloads that request one of those resources.
	OnlyRequesting *bool `json:"onlyRequesting,omitempty"`
	scoped
}

type lifetimeKeys struct {
	// The pod is older than this.
	MaxAge *duration `json:"olderThan,omitempty"`
	// Its phase, or a reason in its own or a container's status, is one of these.
	States []string `json:"states,omitzero"`
	// It has one of these conditions.
	Conditions []conditionKeys `json:"conditions,omitzero"`
	// A container ended with one of these codes.
	ExitCodes []int32 `json:"exitCodes,omitzero"`
	// Its owner is of one of these kinds.
	IncludeOwnerKinds []string `json:"includeOwnerKinds,omitzero"`
	// Its owner is of none of these kinds.
	ExcludeOwnerKinds []string `json:"excludeOwnerKinds,omitzero"`
	// Looks at init containers too.
	InitContainers *bool `json:"initContainers,omitempty"`
	// Looks at ephemeral containers too.
	EphemeralContainers *bool `json:"ephemeralContainers,omitempty"`
	scoped
}

type conditionKeys struct {
	// The condition's type, such as Ready.
	Type *string `json:"type,omitempty"`
	// Its status, in quotes: "True", "False" or "Unknown".
	Status *string `json:"status,omitempty" enum:"True,False,Unknown"`
	// Its reason.
	Reason *string `json:"reason,omitempty"`
	// The least time since it last changed.
	MinAge *duration `json:"unchangedFor,omitempty"`
}

type restartsKeys struct {
	// The restarts, of all its containers together, at which a pod is evicted.
	Threshold *int32 `json:"threshold,omitempty" min:"1" required:"true"`
	// Counts init containers too.
	InitContainers *bool `json:"initContainers,omitempty"`
	// Only pods in one of these phases or container states, such as CrashLoopBackOff.
	States []string `json:"states,omitzero"`
	scoped
}

type failedPodsKeys struct {
	// Only pods older than this.
	MinAge *duration `json:"olderThan,omitempty"`
	// Only pods that failed for one of these reasons.
	Reasons []string `json:"reasons,omitzero"`
	// Only pods in which a container ended with one of these codes.
	ExitCodes []int32 `json:"exitCodes,omitzero"`
	// Ignores the pods of these kinds of owner.
	ExcludeOwnerKinds []string `json:"excludeOwnerKinds,omitzero"`
	// Looks at init containers too.
	InitContainers *bool `json:"initContainers,omitempty"`
	scoped
}
