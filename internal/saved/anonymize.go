package saved

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

// Names are replaced word by word, so that one that is made of others still is: a hosted control
// plane's namespace, or a replica's name. The separators sort before every letter and digit, so
// aliases that keep the order of the words keep the order of the names.
var word = regexp.MustCompile(`[^-./]+`)

// meaningful holds the words of the names that the planner knows, which stay as they are.
var meaningful = strings.Fields("kube system hypershift openshift default true false etcd prometheus thanos query " +
	"virt rebalancer launcher exporter hotplug disk containerized data importer " +
	"cluster scheduler compute persistent state for " +
	"harvester longhorn rook ceph cattle fleet local rancher vcluster osd crashcollector guard")

var (
	// publicKey matches the keys of labels and taints that Kubernetes and its neighbours define.
	publicKey = regexp.MustCompile(`^(([^/]+\.)?(kubernetes\.io|k8s\.io|x-k8s\.io|kubevirt\.io|openshift\.io|karpenter\.sh|harvesterhci\.io|cattle\.io|cnpg\.io|virt-rebalancer\.io)(/.*)?` +
		`|app|cpumanager|ToBeDeletedByClusterAutoscaler|DeletionCandidateOfClusterAutoscaler)$`)
	// ownedKey matches the public prefixes after which people put names of their own.
	ownedKey = regexp.MustCompile(`^(node-role|node-restriction)\.kubernetes\.io/`)
)

const (
	removedText = "(left out of an anonymized snapshot)"
	// zoneSeparator joins the zones in an older volume's label.
	zoneSeparator = "__"
)

// aliases is a wording that hides names. Until assign is called it only gathers their words.
type aliases struct {
	words map[string]string
	// plain holds the keys whose values are no names.
	plain map[string]bool
	// overlong holds the names of VMs that cannot migrate for their length.
	overlong map[string]bool
}

// Anonymize returns the file with every name replaced, and the function that replaces one. The namespaces
// that config lists keep their names, so that it still applies; those of the platforms need not.
func (f *File) Anonymize(config policy.Namespaces) (hidden *File, alias func(name string) string) {
	a := &aliases{
		words: map[string]string{}, overlong: map[string]bool{},
		plain: map[string]bool{corev1.LabelArchStable: true, corev1.LabelOSStable: true, "virt-rebalancer.io/migration": true, virtv1.AutoMemoryLimitsRatioLabel: true},
	}
	for _, vm := range f.Objects.VMIs {
		a.overlong[vm.Name] = len(vm.Name) > validation.LabelValueMaxLength
	}
	namespaces := f.namespaces()
	f.reworded(a, namespaces)

	kept := slices.Clone(meaningful)
	// The platforms' patterns match their aliases too.
	own := slices.DeleteFunc(slices.Concat(config.Include, config.Exclude), func(entry string) bool {
		return slices.Contains(wellknown.PlatformNamespaces(), entry)
	})
	listed := policy.Namespaces{Include: own, Exclude: wellknown.OpenShiftNamespaces()}
	for _, name := range namespaces {
		if len(listed.Include) > 0 && listed.Allows(name) {
			kept = append(kept, word.FindAllString(name, -1)...)
		}
	}
	a.assign(kept)
	return f.reworded(a, namespaces), a.name
}

func (f *File) namespaces() []string {
	names := map[string]bool{}
	for _, namespace := range f.Objects.Namespaces {
		names[namespace.Name] = true
	}
	for _, pod := range f.Objects.Pods {
		names[pod.Namespace] = true
	}
	return slices.Sorted(maps.Keys(names))
}

func (f *File) reworded(w wording, namespaces []string) *File {
	c := fileCopier{copier{w}}
	hidden := c.input(f.Input())
	hidden.Anonymized, hidden.LoadFault = true, c.text(f.LoadFault)
	hidden.KubeDescheduler = optional(f.KubeDescheduler, func(k KubeDescheduler) KubeDescheduler { return c.kubeDescheduler(k, namespaces) })
	hidden.RebalancePolicy = policyCopier{c, namespaces}.section("", f.RebalancePolicy)
	return hidden
}

// assign numbers the words between each two that are kept, behind a stem that sorts between those two.
func (a *aliases) assign(kept []string) {
	for _, w := range kept {
		a.words[w] = w
	}
	var before string
	var run []string
	for _, w := range append(slices.Sorted(maps.Keys(a.words)), "") {
		if w != "" && !slices.Contains(kept, w) {
			run = append(run, w)
			continue
		}
		stem, width := stemBetween(before, w), len(strconv.FormatInt(int64(len(run)), 36))
		for i, hidden := range run {
			number := strconv.FormatInt(int64(i), 36)
			a.words[hidden] = stem + strings.Repeat("0", width-len(number)) + number
		}
		before, run = w, nil
	}
}

// stemBetween returns a short beginning whose words all sort after low and, unless that is empty, before high.
func stemBetween(low, high string) string {
	fits := func(stem string) bool { return high == "" || (stem < high && !strings.HasPrefix(high, stem)) }
	if low == "" && fits("a") {
		return "a"
	}
	for i := range len(low) {
		if stem := low[:i] + string(rune(low[i]+1)); low[i] != 'z' && low[i] != '9' && fits(stem) {
			return stem
		}
	}
	return low + "0"
}

func (a *aliases) name(name string) string {
	alias := word.ReplaceAllStringFunc(name, func(w string) string {
		if _, known := a.words[w]; !known {
			a.words[w] = w
		}
		return a.words[w]
	})
	if a.overlong[name] {
		alias += strings.Repeat("0", max(0, validation.LabelValueMaxLength+1-len(alias)))
	}
	return alias
}

func (a *aliases) key(key string) string {
	if prefix := ownedKey.FindStringIndex(key); prefix != nil {
		return key[:prefix[1]] + a.name(key[prefix[1]:])
	}
	if publicKey.MatchString(key) {
		return key
	}
	return a.name(key)
}

func (a *aliases) value(key, value string) string {
	if _, err := strconv.Atoi(value); a.plain[key] && (err == nil || publicKey.MatchString(key)) {
		return value
	}
	return strings.Join(each(strings.Split(value, zoneSeparator), a.name), zoneSeparator)
}

func (a *aliases) number(key, value string) string {
	a.plain[key] = true
	return a.value(key, value)
}

func (*aliases) text(text string) string {
	if text == "" {
		return ""
	}
	return removedText
}
