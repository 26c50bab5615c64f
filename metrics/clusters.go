package metrics

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
)

// A store may hold several clusters whose nodes share names or addresses. One node has several series
// for good reasons too: two replicas of Prometheus, a restarted exporter, a changed label. Those tell
// of one machine, or follow each other. Two clusters' series run side by side, and either differ in
// a label that is known to name a cluster, or tell of two machines.

var errBlended = errors.New("blended")

// namesCluster knows the usual external labels. A label that only contains the word may name a rack or a guest cluster.
func namesCluster(label model.LabelName) bool {
	return label == "_id" || slices.Contains(clusterLabels, strings.ToLower(separators.Replace(string(label))))
}

var (
	separators    = strings.NewReplacer("_", "", ".", "")
	clusterLabels = []string{"cluster", "clusterid", "clustername", "k8scluster", "k8sclustername", "kubecluster", "kubernetescluster", "tenantid"}
	targetLabels  = []model.LabelName{"job", "namespace", "service", "endpoint", "pod", "container", "name", "id", "uid"}
)

// mayNameCluster is false of the labels that vary within one cluster.
func mayNameCluster(label model.LabelName) bool {
	return !slices.Contains(nodeLabels, label) && !slices.Contains(targetLabels, label) &&
		!strings.Contains(string(label), "replica") && !strings.Contains(string(label), "shard")
}

// labelValues holds the values that some series have for each label.
type labelValues map[model.LabelName]map[model.LabelValue]bool

func (v labelValues) add(label model.LabelName, value model.LabelValue) {
	if v[label] == nil {
		v[label] = map[model.LabelValue]bool{}
	}
	v[label][value] = true
}

// blend is the labels in which the clusters behind one node's series differ. It is empty if there is one cluster.
type blend labelValues

// blend compares each two of the node's series.
func (r *nodeReadings) blend(memoryBytes int64) blend {
	found := labelValues{}
	for i, a := range r.series {
		for j, b := range r.series[:i] {
			differing := differingLabels(a.labels, b.labels)
			named := slices.ContainsFunc(differing, func(l model.LabelName) bool { return namesCluster(l) && a.labels.get(l) != "" && b.labels.get(l) != "" })
			if named && sideBySide(r.idle[i], r.idle[j]) || twoMachines(a, b, memoryBytes) {
				for _, label := range differing {
					found.add(label, a.labels.get(label))
					found.add(label, b.labels.get(label))
				}
			}
		}
	}
	return blend(found)
}

func differingLabels(a, b labelSet) (labels []model.LabelName) {
	for _, l := range slices.Concat(a, b) {
		if a.get(l.Name) != b.get(l.Name) && !slices.Contains(labels, l.Name) {
			labels = append(labels, l.Name)
		}
	}
	return labels
}

// sideBySide reports whether two series overlap, and neither has taken over from the other.
func sideBySide(a, b history) bool {
	x, y := histories{a}.extent(), histories{b}.extent()
	return x.from.Before(y.to) && y.from.Before(x.to) && x.to.Sub(y.to).Abs() <= staleAfter
}

// reason names the label that is most likely to tell the clusters apart.
func (b blend) reason(mask func(string) string) error {
	labels := slices.Sorted(maps.Keys(b))
	label := labels[max(0, slices.IndexFunc(labels, mayNameCluster))]
	if i := slices.IndexFunc(labels, namesCluster); i >= 0 {
		label = labels[i]
	}
	const most = 4
	var values []string
	for _, value := range slices.Sorted(maps.Keys(b[label])) {
		values = append(values, fmt.Sprintf("%q", mask(string(value))))
	}
	if len(values) > most {
		values = append(values[:most], "...")
	}
	return fmt.Errorf("%w: the series that match these nodes come from several clusters, with the label %s as %s; "+
		"choose this cluster's with a label matcher, as in --prometheus-label-matcher %s=VALUE", errBlended, label, strings.Join(values, " or "), label)
}

// findBlends marks the nodes whose series are, or may be, another cluster's. Strangers are the series of no node of ours.
func findBlends(readings map[string]*nodeReadings, strangers []*series, index nodeIndex) {
	// elsewhere holds the cluster labels that are known to be used beyond our nodes.
	elsewhere, nodesWith := labelValues{}, map[model.LabelPair]int{}
	for _, s := range strangers {
		for pair := range clusterPairs(s) {
			elsewhere.add(pair.Name, pair.Value)
		}
	}
	for name, r := range readings {
		r.blended = r.blend(index.nodes[name].MemoryBytes)
		for pair := range clusterPairs(r.current()...) {
			if nodesWith[pair]++; len(r.blended) > 0 {
				elsewhere.add(pair.Name, pair.Value)
			}
		}
	}
	for _, r := range readings {
		if len(r.blended) == 0 {
			r.blended = r.namesake(elsewhere, nodesWith)
		}
	}
}

// namesake catches a node whose own exporter is down, and whose only series are those of another cluster's node.
func (r *nodeReadings) namesake(elsewhere labelValues, nodesWith map[model.LabelPair]int) blend {
	own, found := clusterPairs(r.current()...), labelValues{}
	for pair := range own {
		for other, nodes := range nodesWith {
			if other.Name == pair.Name && !own[other] && nodes > nodesWith[pair] && elsewhere[pair.Name][pair.Value] {
				found.add(pair.Name, pair.Value)
				found.add(pair.Name, other.Value)
			}
		}
	}
	return blend(found)
}

// current returns the node's series that have not ended before the others.
func (r *nodeReadings) current() (current []*series) {
	newest := r.idle.extent().to
	for i, h := range r.idle {
		if len(h) > 0 && newest.Sub(h[len(h)-1].at) <= staleAfter {
			current = append(current, r.series[i])
		}
	}
	return current
}

func clusterPairs(all ...*series) map[model.LabelPair]bool {
	pairs := map[model.LabelPair]bool{}
	for _, s := range all {
		for label, value := range s.labels.all() {
			if namesCluster(label) {
				pairs[model.LabelPair{Name: label, Value: value}] = true
			}
		}
	}
	return pairs
}
