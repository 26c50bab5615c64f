package replay

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/sim"
	"github.com/virt-rebalancer/virt-rebalancer/metrics"
	"github.com/virt-rebalancer/virt-rebalancer/softtaint"
)

// The settings of KubeVirtRelieveAndMigrate, with AsymmetricLow and PrometheusCPUCombined.
const (
	evictionsInAll, evictionsPerNode = 5, 2
	highDeviation                    = 10
	readingWindow                    = time.Minute
	// From a mean use of busyCluster, hosts are judged by pressure, which counts above a use of busyHost.
	busyCluster, busyHost = 0.8, 0.7

	baseCooldown, maxCooldown, cooldownWindow = 15 * time.Minute, 6 * time.Hour, 48 * time.Hour

	preferNoEviction = "descheduler.alpha.kubernetes.io/prefer-no-eviction"
)

// descheduler models OpenShift's descheduler and its soft tainter. It shares
// no logic with the planner, so that tuning the planner cannot move the baseline.
type descheduler struct {
	world *sim.World
	// lots stands for the order of its pod cache, which decides among victims of equal priority.
	lots *rand.Rand
}

func joinDescheduler(w *sim.World, seed uint64) func(context.Context) error {
	return (&descheduler{world: w, lots: rand.New(rand.NewPCG(seed, victimStream))}).cycle
}

// classes holds the hosts by their use, the busiest first.
type classes struct{ over, middle, under []*corev1.Node }

func (d *descheduler) cycle(ctx context.Context) error {
	objects, err := d.world.Objects(ctx)
	if err != nil {
		return err
	}
	hosts := classify(objects.Nodes, d.world.HostLoad(readingWindow))
	if err := d.taint(ctx, hosts); err != nil {
		return err
	}
	if len(hosts.over) > 0 && len(hosts.under) > 0 {
		d.evict(objects, hosts)
	}
	return nil
}

// classify leaves out a host without readings. The real one gives up the whole
// cycle, but a gap in a recording is not its fault.
func classify(all []*corev1.Node, load *metrics.Load) (hosts classes) {
	nodes := slices.DeleteFunc(slices.Clone(all), func(n *corev1.Node) bool {
		_, known := load.Nodes[n.Name]
		return !known || !ready(n) || n.Labels[virtv1.NodeSchedulable] != "true"
	})
	use := combinedUse(nodes, load)
	var sum float64
	for _, n := range nodes {
		sum += use[n]
	}
	mean := sum / float64(len(nodes))
	slices.SortStableFunc(nodes, func(a, b *corev1.Node) int { return cmp.Compare(use[b], use[a]) })
	for _, n := range nodes {
		switch {
		case use[n] <= mean && !n.Spec.Unschedulable:
			hosts.under = append(hosts.under, n)
		case use[n] > min(100, mean+highDeviation):
			hosts.over = append(hosts.over, n)
		default:
			hosts.middle = append(hosts.middle, n)
		}
	}
	return hosts
}

func ready(n *corev1.Node) bool {
	return slices.ContainsFunc(n.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// combinedUse is PrometheusCPUCombined, in whole percent.
func combinedUse(nodes []*corev1.Node, load *metrics.Load) map[*corev1.Node]float64 {
	var sum float64
	for _, n := range nodes {
		sum += load.Nodes[n.Name].CPU
	}
	use := make(map[*corev1.Node]float64, len(nodes))
	for _, n := range nodes {
		switch reading := load.Nodes[n.Name]; {
		case sum < busyCluster*float64(len(nodes)):
			use[n] = math.Trunc(100 * reading.CPU)
		case reading.CPU > busyHost && reading.Pressure != nil:
			use[n] = math.Trunc(100 * reading.Pressure.CPU)
		}
	}
	return use
}

func (d *descheduler) taint(ctx context.Context, hosts classes) error {
	both := []string{string(softtaint.Appropriate), string(softtaint.Overutilized)}
	for _, n := range slices.Concat(hosts.over, hosts.middle, hosts.under) {
		keys := 0
		if slices.Contains(hosts.over, n) {
			keys = 2
		} else if len(hosts.under) > 0 && slices.Contains(hosts.middle, n) {
			keys = 1
		}
		if err := d.world.Apply(ctx, plan.TaintChange{Node: n.Name, Add: both[:keys], Remove: both[keys:]}); err != nil {
			return err
		}
	}
	return nil
}

// evict takes VMs off the busiest hosts. An eviction lowers no reading, so only
// the limits end it, and those still under way count against them.
func (d *descheduler) evict(objects object.Lists, hosts classes) {
	migrating := map[types.NamespacedName]bool{}
	for _, m := range objects.Migrations {
		if !m.IsFinal() {
			migrating[types.NamespacedName{Namespace: m.Namespace, Name: m.Spec.VMIName}] = true
		}
	}
	inCooldown, inAll := coolingDown(d.world.Migrated(), d.world.Elapsed()), len(migrating)
	for _, n := range hosts.over {
		victims, here := d.victims(objects.Pods, n), 0
		for _, pod := range victims {
			if migrating[vmOf(pod)] && pod.Labels[virtv1.NodeNameLabel] == n.Name {
				here++
			}
		}
		for _, pod := range victims {
			if inAll >= evictionsInAll || here >= evictionsPerNode {
				break
			}
			if !inCooldown[vmOf(pod)] && evictable(pod, hosts.under) && d.world.Evacuate(vmOf(pod)) {
				inAll, here = inAll+1, here+1
			}
		}
	}
}

func vmOf(launcher *object.Pod) types.NamespacedName {
	return types.NamespacedName{Namespace: launcher.Namespace, Name: launcher.Annotations[virtv1.DomainAnnotation]}
}

// victims returns a host's launchers, the lowest priority first. Their load plays no part.
func (d *descheduler) victims(pods []*object.Pod, n *corev1.Node) (victims []*object.Pod) {
	for _, pod := range pods {
		if pod.Spec.NodeName == n.Name && pod.Status.Phase == corev1.PodRunning && vmOf(pod).Name != "" {
			victims = append(victims, pod)
		}
	}
	d.lots.Shuffle(len(victims), func(i, j int) { victims[i], victims[j] = victims[j], victims[i] })
	slices.SortStableFunc(victims, func(a, b *object.Pod) int { return cmp.Compare(*a.Spec.Priority, *b.Spec.Priority) })
	return victims
}

func evictable(pod *object.Pod, under []*corev1.Node) bool {
	_, optedOut := pod.Annotations[preferNoEviction]
	protected := slices.Contains([]string{"kube-system", "hypershift", "openshift"}, pod.Namespace) || strings.HasPrefix(pod.Namespace, "openshift-")
	untolerated := func(taint corev1.Taint) bool {
		// The soft tainter has just taken its own off.
		lifted := taint.Key == string(softtaint.Appropriate) || taint.Key == string(softtaint.Overutilized)
		return !lifted && !slices.ContainsFunc(pod.Spec.Tolerations, func(t corev1.Toleration) bool { return t.ToleratesTaint(logr.Discard(), &taint, false) })
	}
	return !optedOut && !protected && slices.ContainsFunc(under, func(n *corev1.Node) bool { return !slices.ContainsFunc(n.Spec.Taints, untolerated) })
}

// coolingDown finds the VMs that are still in their cooldown. The cooldown doubles with each further migration in the window.
func coolingDown(past []sim.Migrated, now time.Duration) map[types.NamespacedName]bool {
	inCooldown, recent := map[types.NamespacedName]bool{}, map[types.NamespacedName]int{}
	for _, m := range past {
		if now-m.Ended > cooldownWindow {
			continue
		}
		cooldown := math.Ldexp(max(baseCooldown, m.Ended-m.Started).Seconds(), recent[m.VM])
		inCooldown[m.VM] = (now - m.Ended).Seconds() < min(maxCooldown.Seconds(), cooldown)
		recent[m.VM]++
	}
	return inCooldown
}
