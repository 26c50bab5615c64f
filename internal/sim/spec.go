package sim

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	virtv1 "kubevirt.io/api/core/v1"
)

// Spec describes a cluster at the start of a run. Every default is healthy, so
// a description states only what is odd.
type Spec struct {
	Hosts []Host `json:"hosts"`
	// Namespaces need listing only where they have something to say.
	Namespaces []Namespace `json:"namespaces,omitempty"`
	VMs        []VMs       `json:"vms,omitempty"`
	Pods       []Pods      `json:"pods,omitempty"`
	KubeVirt   KubeVirt    `json:"kubeVirt,omitzero"`
	Metrics    Metrics     `json:"metrics,omitzero"`
	Pauses     []Pause     `json:"pauses,omitempty"`
	// Seed, unless 0, has the scheduler draw lots among equal hosts. Otherwise it takes the first.
	Seed uint64 `json:"seed,omitempty"`
}

// Host is a node, or with Count several that are alike.
type Host struct {
	Name string `json:"name"`
	// Count makes the hosts NAME-1 to NAME-COUNT.
	Count int `json:"count,omitempty"`
	// Cores is 100 by default, which makes a busy core one point of load.
	Cores float64 `json:"cores,omitempty"`
	// MemoryGiB is 256 by default.
	MemoryGiB float64 `json:"memoryGiB,omitempty"`
	// Resources are extended resources and hugepages.
	Resources corev1.ResourceList `json:"resources,omitempty"`
	Zone      string              `json:"zone,omitempty"`
	// Labels are added to the usual ones, and win over them.
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Taints      []corev1.Taint    `json:"taints,omitempty"`
	// CPUModels are those that the host can run, its own first.
	CPUModels []string `json:"cpuModels,omitempty"`
	CPUVendor string   `json:"cpuVendor,omitempty"`
	Cordoned  bool     `json:"cordoned,omitempty"`
	NotReady  bool     `json:"notReady,omitempty"`
	Hold      bool     `json:"hold,omitempty"`
	// RefusesPods leaves new pods unschedulable here, for a cause that no API object shows.
	RefusesPods bool `json:"refusesPods,omitempty"`
	// Busy is the cores in use that belong to no workload.
	Busy float64 `json:"busy,omitempty"`
	// Throttled is CPU pressure that comes from a pod's own limit.
	Throttled float64 `json:"throttled,omitempty"`
	Fault     Fault   `json:"fault,omitempty"`
	// Changes happen to the node during the run.
	Changes []Change `json:"changes,omitempty"`
}

// Change is someone else's edit of a node.
type Change struct {
	At metav1.Duration `json:"at"`
	// Labels and Taints are added, once the labels and taints with the keys in Remove are gone.
	Labels map[string]string `json:"labels,omitempty"`
	Taints []corev1.Taint    `json:"taints,omitempty"`
	Remove []string          `json:"remove,omitempty"`
}

// Fault is what is wrong with a host's metrics.
type Fault string

// Each fault makes a host's load unknown.
const (
	Missing Fault = "Missing"
	Absurd  Fault = "Absurd"
	Stale   Fault = "Stale"
)

// Namespace holds a namespace's oddities.
type Namespace struct {
	Name string `json:"name"`
	Hold bool   `json:"hold,omitempty"`
	// QuotaGiB bounds the sum of memory requests.
	QuotaGiB float64           `json:"quotaGiB,omitempty"`
	Labels   map[string]string `json:"labels,omitempty"`
}

// Workloads is what VMs and pods have in common. It stands for one workload on
// Host, or for several on Hosts, which are named NAME-1 and so on.
type Workloads struct {
	Name string `json:"name"`
	// Namespace is "default" by default.
	Namespace string         `json:"namespace,omitempty"`
	Host      string         `json:"host,omitempty"`
	Hosts     map[string]int `json:"hosts,omitempty"`

	// Cores is a VM's vCPUs, of which it requests a tenth, or a pod's request.
	Cores float64 `json:"cores,omitempty"`
	// MemoryGiB is requested, and UsedGiB in use: by default, three quarters of it.
	MemoryGiB float64             `json:"memoryGiB,omitempty"`
	UsedGiB   float64             `json:"usedGiB,omitempty"`
	Resources corev1.ResourceList `json:"resources,omitempty"`
	// Busy is the cores that each workload wants, until the first of Steps.
	Busy  float64 `json:"busy,omitempty"`
	Steps []Step  `json:"steps,omitempty"`

	// Labels are added to app=NAME, or to a node pool's labels.
	Labels       map[string]string `json:"labels,omitempty"`
	Annotations  map[string]string `json:"annotations,omitempty"`
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`
	Affinity     *corev1.Affinity  `json:"affinity,omitempty"`
	// Spread constraints without a label selector select these workloads.
	Spread      []corev1.TopologySpreadConstraint `json:"spread,omitempty"`
	Tolerations []corev1.Toleration               `json:"tolerations,omitempty"`
	Priority    int32                             `json:"priority,omitempty"`
	// VolumeZone gives the workloads a volume that only that zone can reach.
	VolumeZone string `json:"volumeZone,omitempty"`
	Hold       bool   `json:"hold,omitempty"`
	// Service gives the workloads a Service of their name, which selects them.
	Service bool `json:"service,omitempty"`
	// Age is how long before the run they started: by default, thirty days.
	Age metav1.Duration `json:"age,omitzero"`
}

// Step changes a workload's load, which then holds until the next step.
type Step struct {
	// At counts from the start of the run, and may be negative.
	At   metav1.Duration `json:"at"`
	Busy float64         `json:"busy"`
	// Unknown makes Busy a guess. Until the next step, the workload's host has no readings.
	Unknown bool `json:"unknown,omitempty"`
}

// Pool is the way in which a HyperShift node pool asks to be spread.
type Pool string

// Pools made before HyperShift used spread constraints prefer anti-affinity.
const (
	SpreadPool       Pool = "Spread"
	AntiAffinityPool Pool = "AntiAffinity"
)

// VMs are virtual machines, by default of 4 vCPUs and 4 GiB.
type VMs struct {
	Workloads
	// Pending is a number of VMs that have no host. They start when the scheduler finds one, unless they are deleted first.
	Pending   int             `json:"pending,omitempty"`
	DeletedIn metav1.Duration `json:"deletedIn,omitzero"`
	// Pool makes them a hosted cluster's node pool.
	Pool Pool `json:"pool,omitempty"`
	// EvictionStrategy is External in a pool and LiveMigrate elsewhere, by default.
	EvictionStrategy virtv1.EvictionStrategy `json:"evictionStrategy,omitempty"`
	// CPUModel is host-model by default.
	CPUModel string `json:"cpuModel,omitempty"`
	Realtime bool   `json:"realtime,omitempty"`
	// DirtyMiB is the memory written in a second.
	DirtyMiB float64 `json:"dirtyMiB,omitempty"`
	// NotMigratable is the reason of a false LiveMigratable condition.
	NotMigratable string `json:"notMigratable,omitempty"`
	Paused        bool   `json:"paused,omitempty"`
	// Stalls holds every migration in Pending, as a backup that nobody reports does.
	Stalls bool `json:"stalls,omitempty"`
	// Failures is how many migrations of each VM fail before one succeeds.
	Failures int `json:"failures,omitempty"`
	// MigratedAgo leaves the traces of an earlier pinned migration.
	MigratedAgo metav1.Duration `json:"migratedAgo,omitzero"`
	// MigratingTo is the destination of a migration that someone else has just asked for.
	MigratingTo string `json:"migratingTo,omitempty"`
	// EvacuatedIn marks the VM for evacuation. KubeVirt acts on the mark after this long, if it ever does.
	EvacuatedIn metav1.Duration `json:"evacuatedIn,omitzero"`

	// cpuRequest is the launcher's, in cores.
	cpuRequest float64
}

// Owner is the kind of a pod's controller.
type Owner string

// A pod belongs to a Deployment by default.
const (
	Deployment  Owner = "Deployment"
	StatefulSet Owner = "StatefulSet"
	DaemonSet   Owner = "DaemonSet"
	Job         Owner = "Job"
	NoOwner     Owner = "None"
)

// Pods are the ordinary pods of one owner, by default of half a core and 1 GiB.
type Pods struct {
	Workloads
	Owner    Owner `json:"owner,omitempty"`
	HostPort int32 `json:"hostPort,omitempty"`
	// MaxUnavailable puts the pods under a PodDisruptionBudget of their name.
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`
	// Returns sends each replacement back to the same node, as a scheduler with rules of its own might.
	Returns bool `json:"returns,omitempty"`
	// LocalStorage gives the pods an emptyDir volume.
	LocalStorage bool `json:"localStorage,omitempty"`
	// Status is that of the described pods. Their replacements are healthy.
	Status Status `json:"status,omitzero"`
}

// Status is what the kubelet reports of a pod.
type Status struct {
	// Phase is Running by default. A Failed or Succeeded pod uses nothing, and nothing replaces it.
	Phase corev1.PodPhase `json:"phase,omitempty"`
	// Reason is the pod's own, such as Evicted.
	Reason string `json:"reason,omitempty"`
	// Waiting is why the container is not running, which makes the pod not Ready.
	Waiting string `json:"waiting,omitempty"`
	// ExitCode is that of a finished pod's container.
	ExitCode     int32 `json:"exitCode,omitempty"`
	Restarts     int32 `json:"restarts,omitempty"`
	InitRestarts int32 `json:"initRestarts,omitempty"`
}

// KubeVirt holds KubeVirt's version and settings, by default those of v1.6.0.
type KubeVirt struct {
	Absent     bool   `json:"absent,omitempty"`
	Version    string `json:"version,omitempty"`
	PerCluster uint32 `json:"perCluster,omitempty"`
	PerNode    uint32 `json:"perNode,omitempty"`
	// BandwidthMiB limits a migration, which otherwise copies 1 GiB a second.
	BandwidthMiB int64 `json:"bandwidthMiB,omitempty"`
	// CPUAllocationRatio is the vCPUs for which a launcher requests one core: by default, 10.
	CPUAllocationRatio float64 `json:"cpuAllocationRatio,omitempty"`
}

// Metrics describes the monitoring stack.
type Metrics struct {
	Absent bool `json:"absent,omitempty"`
	// Lag is how long before a query its windows end.
	Lag         metav1.Duration `json:"lag,omitzero"`
	NoPressure  bool            `json:"noPressure,omitempty"`
	NoWorkloads bool            `json:"noWorkloads,omitempty"`
	// NoHistory has the series begin with the run, so that early windows hold only what there is.
	NoHistory bool `json:"noHistory,omitempty"`
}
