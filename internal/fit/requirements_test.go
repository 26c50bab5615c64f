package fit_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/wellknown"
)

func TestAvailability(t *testing.T) {
	table{
		"a pod":              {parts{pod()}, fits},
		"a VM":               {parts{vm()}, fits},
		"not Ready":          {parts{pod(), to().NotReady()}, answer{move.NodeUnavailable, "not Ready"}},
		"held":               {parts{pod(), to().Held()}, answer{move.NodeUnavailable, "hold"}},
		"cordoned":           {parts{pod(), to().Cordoned()}, answer{move.NodeUnavailable, "cordoned"}},
		"a tolerated cordon": {parts{pod(fixture.Tolerates("")), to().Cordoned()}, answer{move.NodeUnavailable, "cordoned"}},
	}.run(t)
}

func TestScope(t *testing.T) {
	p := policy.Base()
	p.Nodes, p.VirtualizationNodesOnly = labels.SelectorFromSet(labels.Set{"rack": "1"}), true
	plain := to().Label("rack", "1").Unlabel(virtv1.NodeSchedulable)
	outside := answer{move.NodeUnavailable, "does not select"}
	table{
		"selected":         {parts{pod(), to().Label("rack", "1")}, fits},
		"not selected":     {parts{pod()}, outside},
		"runs no VMs":      {parts{pod(), plain, fixture.VM("db").On("from")}, outside},
		"without KubeVirt": {parts{pod(), plain}, fits},
	}.runFor(t, move.Ordinary, p)
}

func TestLabels(t *testing.T) {
	pinnedByUs := vm().WithLauncher(func(p *fixture.PodBuilder) { p.Placed(fixture.Selects(host, "from")) })
	table{
		"selector met":          {parts{pod(fixture.Selects("rack", "1")), to().Label("rack", "1")}, fits},
		"another value":         {parts{pod(fixture.Selects("rack", "1")), to().Label("rack", "2")}, answer{move.NodeSelectorMismatch, "rack=1"}},
		"an empty value":        {parts{pod(fixture.Selects("worker", ""))}, answer{move.NodeSelectorMismatch, "worker="}},
		"affinity met":          {parts{vm(fixture.RequiresNode(zone, "x", "y")), to().Zone("y")}, fits},
		"affinity not met":      {parts{vm(fixture.RequiresNode(zone, "x")), to().Zone("y")}, answer{move.NodeSelectorMismatch, "node affinity"}},
		"virt-handler is down":  {parts{vm(), to().Label(virtv1.NodeSchedulable, "false")}, answer{move.NodeSelectorMismatch, virtv1.NodeSchedulable}},
		"the last move's pin":   {parts{pinnedByUs}, fits},
		"the VM's own hostname": {parts{vm(fixture.Selects(host, "from"))}, answer{move.NodeSelectorMismatch, host}},
	}.run(t)
}

func TestCPU(t *testing.T) {
	needsAVX := fixture.Node("from").Label(virtv1.HostModelRequiredFeaturesLabel+"avx", "true")
	passthrough := vm().Model(virtv1.CPUModeHostPassthrough)
	table{
		"a newer host":               {parts{vm(), to().CPUModel("Intel", "Icelake", "Skylake")}, fits},
		"an older host":              {parts{vm(), to().CPUModel("Intel", "Haswell")}, answer{move.CPUMismatch, "Skylake"}},
		"a named model is supported": {parts{vm().Model("Haswell"), to().CPUModel("Intel", "Haswell")}, fits},
		"a named model is not":       {parts{vm().Model("Haswell")}, answer{move.CPUMismatch, "Haswell"}},
		"a feature is there":         {parts{vm(), needsAVX, to().Label(virtv1.CPUFeatureLabel+"avx", "true")}, fits},
		"a feature is not":           {parts{vm(), needsAVX}, answer{move.CPUMismatch, "avx"}},
		"an obsolete host":           {parts{vm(), to().Label(virtv1.NodeHostModelIsObsoleteLabel, "true")}, answer{move.CPUMismatch, "obsolete"}},
		"another vendor":             {parts{passthrough, to().CPUModel("AMD", "EPYC")}, answer{move.CPUMismatch, "Intel"}},
		"a pod does not mind":        {parts{pod(), to().CPUModel("AMD", "EPYC")}, fits},
	}.run(t)
}

func TestTaints(t *testing.T) {
	const soft = corev1.TaintEffectPreferNoSchedule
	table{
		"NoSchedule":           {parts{vm(), to().Taint("gpu", corev1.TaintEffectNoSchedule)}, answer{move.UntoleratedTaint, "gpu:NoSchedule"}},
		"NoExecute":            {parts{pod(), to().Taint("gpu", corev1.TaintEffectNoExecute)}, answer{move.UntoleratedTaint, "gpu:NoExecute"}},
		"tolerated":            {parts{vm(fixture.Tolerates("gpu")), to().Taint("gpu", corev1.TaintEffectNoSchedule)}, fits},
		"someone's soft taint": {parts{vm(), to().Taint("upgrade", soft)}, answer{move.NodeAvoided, "upgrade"}},
		"soft and tolerated":   {parts{vm(fixture.Tolerates("upgrade")), to().Taint("upgrade", soft)}, fits},
		"our load taints":      {parts{vm(), to().Taint(string(wellknown.Appropriate), soft).Taint(string(wellknown.Overutilized), soft)}, fits},
	}.run(t)
	table{
		"Rules passes a soft taint": {parts{vm(), to().Taint("upgrade", soft)}, fits},
		"but no hard one":           {parts{vm(), to().Taint("gpu", corev1.TaintEffectNoSchedule)}, answer{move.UntoleratedTaint, "gpu"}},
	}.runFor(t, move.Urgent, policy.Base())
}

func TestVolumes(t *testing.T) {
	inX, unreachable := fixture.Volume("data").Reachable(zone, "x"), answer{move.VolumeUnreachable, "data"}
	labelled := func(key, zones string) fixture.Part {
		return parts{pod().Mounts("data"), fixture.Volume("data").Label(key, zones)}
	}
	table{
		"reachable":            {parts{pod().Mounts("data"), inX, to().Zone("x")}, fits},
		"in another zone":      {parts{pod().Mounts("data"), inX, to().Zone("y")}, unreachable},
		"local":                {parts{pod().Mounts("data"), fixture.Volume("data").Reachable(host, "from")}, unreachable},
		"hotplugged":           {parts{vm().Disk("data"), inX, to().Zone("y")}, unreachable},
		"a zone label":         {parts{labelled(zone, "x"), to().Zone("y")}, unreachable},
		"a regional volume":    {parts{labelled(zone, "x__y"), to().Zone("y")}, fits},
		"the older zone label": {parts{labelled(corev1.LabelFailureDomainBetaZone, "y"), to().Zone("y")}, fits},
		"a node in no zone":    {parts{labelled(zone, "x")}, fits},
		"its own volume is named": {
			parts{pod().Mounts("data"), inX, fixture.Volume("logs").Reachable(zone, "x"), fixture.Pod("other").On("from").Mounts("logs")}, unreachable,
		},
	}.run(t)
}

func TestPinning(t *testing.T) {
	unpinnable := answer{move.NotPinnable, "hostname"}
	table{
		"another hostname":    {parts{vm(), to().Label(host, "to.example")}, fits},
		"no hostname":         {parts{vm(), to().Unlabel(host)}, unpinnable},
		"a shared hostname":   {parts{vm(), fixture.Node("twin").Label(host, "to")}, unpinnable},
		"a pod is not pinned": {parts{pod(), to().Unlabel(host)}, fits},
		"nor on old KubeVirt": {parts{vm(), to().Unlabel(host), oldKubeVirt}, fits},
	}.run(t)
}

var oldKubeVirt = fixture.KubeVirt("v1.5.3", virtv1.KubeVirtConfiguration{})
