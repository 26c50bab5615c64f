package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	batchv1 "k8s.io/api/batch/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/program"
)

const (
	chartDir = "../deploy/chart"
	// release is also the name of the namespace, the account and the workload.
	release = "virt-rebalancer"

	allMonitoring = "monitoring.serviceMonitor=true,monitoring.alerts=true,monitoring.dashboard=true,monitoring.labels.release=main"
	allPodValues  = "config.apiVersion=operator.openshift.io/v1,config.kind=KubeDescheduler,mode=Predictive,openshift.enabled=true," +
		"prometheus.url=https://prometheus.example,prometheus.tokenSecret=t,prometheus.caSecret=c,prometheus.clientCertSecret=k," +
		"imagePullSecrets[0].name=pull,nodeSelector.role=infra,tolerations[0].operator=Exists,priorityClassName=low," +
		"podAnnotations.team=a,extraEnv[0].name=TZ,extraEnv[0].value=UTC,extraArgs[0]=--prometheus-timeout=1m,resources.limits.memory=2Gi"
)

// operatorsDesk runs helm, kubectl and kustomize against a sandbox, or against no cluster.
type operatorsDesk struct {
	t                *testing.T
	home, kubeconfig string
}

func newDesk(t *testing.T, sb *sandbox.Sandbox) operatorsDesk {
	program.Require(t, "helm", "kubectl", "kustomize")
	d := operatorsDesk{t, t.TempDir(), os.DevNull}
	if sb != nil {
		d.kubeconfig = sb.ControlPlane.Kubeconfig(controlplane.Harness)
	}
	return d
}

func (d operatorsDesk) command(name string, args ...string) *exec.Cmd {
	path, err := program.Find(name)
	must(d.t, err)
	cmd := exec.CommandContext(d.t.Context(), path, args...)
	cmd.Env = []string{"HOME=" + d.home, "KUBECONFIG=" + d.kubeconfig}
	return cmd
}

func (d operatorsDesk) try(input, name string, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := d.command(name, args...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	output, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s %v: %w\n%s%s", name, args, err, output, &stderr)
	}
	return string(output), err
}

func (d operatorsDesk) do(name string, args ...string) string {
	d.t.Helper()
	output, err := d.try("", name, args...)
	must(d.t, err)
	return output
}

func (d operatorsDesk) render(values string) (string, error) {
	return d.try("", "helm", "template", release, chartDir, "--namespace", release, "--set", values)
}

// variants returns the manifests of every way to install.
func (d operatorsDesk) variants() map[string]string {
	variants := map[string]string{}
	for _, dir := range []string{"", "cronjob", "openshift", "monitoring", "crd"} {
		variants["deploy/"+dir] = d.do("kustomize", "build", "../deploy/"+dir)
	}
	for name, values := range map[string]string{
		"chart":                  "kind=Deployment",
		"chart, CronJob":         "kind=CronJob",
		"chart, in full":         allPodValues + ",crd.install=true," + allMonitoring,
		"chart, CronJob in full": allPodValues + ",kind=CronJob",
	} {
		var err error
		variants[name], err = d.render(values)
		must(d.t, err)
	}
	return variants
}

func TestDeployChartLintsAndRefusesBadValues(t *testing.T) {
	t.Parallel()
	d := newDesk(t, nil)
	d.do("helm", "lint", "--strict", chartDir)
	d.do("helm", "lint", "--strict", chartDir, "--set", allPodValues+","+allMonitoring)
	for values, cause := range map[string]string{
		"kind=DaemonSet":                      "/kind",
		"mode=automatic":                      "/mode",
		"replicas=0":                          "/replicas",
		"replica=2":                           "'replica'",
		"image.repository=example/image:v1":   "/image/repository",
		"prometheus.url=prometheus:9090":      "/prometheus/url",
		"prometheus.token=secret":             "'token'",
		"cronJob.schedule=hourly":             "/cronJob/schedule",
		"cleanup.timeout=soon":                "/cleanup/timeout",
		"config.profiles[0]=LongLifecycle":    "/config",
		"resources.limits.memory=2GB":         "/resources/limits/memory",
		"kind=CronJob,monitoring.alerts=true": "exports no metrics",

		"prometheus.tokenSecret=t,prometheus.useServiceAccountToken=true": "not both",
	} {
		if _, err := d.render(values); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: want a refusal that names %s, got %v", values, cause, err)
		}
	}
}

func TestDeployChartCanLeaveOutItsCRDs(t *testing.T) {
	t.Parallel()
	for values, want := range map[string]int{"kind=CronJob": 2, "crd.own=false": 0, "crd.own=false,crd.install=true": 1} {
		manifests, err := newDesk(t, nil).render(values)
		must(t, err)
		if got := strings.Count(manifests, "kind: CustomResourceDefinition"); got != want {
			t.Errorf("%s: want %d CRDs, got %d", values, want, got)
		}
	}
}

func TestDeployManifestsMatchTheChart(t *testing.T) {
	t.Parallel()
	program.Require(t, "helm")
	fresh := t.TempDir()
	if output, err := exec.Command("../deploy/generate.sh", fresh).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	contents := func(root string) map[string]string {
		paths, err := filepath.Glob(filepath.Join(root, "*", "manifests.yaml"))
		must(t, err)
		files := map[string]string{}
		for _, path := range paths {
			data, err := os.ReadFile(path)
			must(t, err)
			files[filepath.Base(filepath.Dir(path))] = string(data)
		}
		return files
	}
	want := contents(fresh)
	if diff := cmp.Diff(want, contents("../deploy")); diff != "" || len(want) == 0 {
		t.Errorf("run make manifests (-chart +manifests):\n%s", diff)
	}
}

func TestDeployGrantsLittle(t *testing.T) {
	t.Parallel()
	var checked int
	for variant, manifests := range newDesk(t, nil).variants() {
		for _, role := range decodeManifests[rbacv1.Role](t, manifests) {
			for _, grant := range grantsOf(role) {
				checked++
				if !mayGrant(role, grant) {
					t.Errorf("%s: %s %s may %s %s", variant, role.Kind, role.Name, grant.verb, grant.resource)
				}
			}
		}
	}
	if checked == 0 {
		t.Error("no rule was found")
	}
}

func mayGrant(role rbacv1.Role, grant roleGrant) (allowed bool) {
	// A list of what may be written, unlike a list of what may not, also catches a new right.
	writable := map[string][]string{
		"nodes": {"patch"}, "pods/eviction": {"create"}, "events": {"create", "patch"}, "kubedeschedulers/status": {"update", "patch"},
		"virtualmachineinstancemigrations": {"create", "patch", "delete"},
		"rebalancepolicies/status":         {"update", "patch"}, "rebalanceplans": {"create", "delete"}, "rebalanceplans/status": {"update"},
	}
	ownState := []string{"configmaps", "leases"}
	switch resource := grant.resource; {
	case resource == "secrets", strings.Contains(resource+grant.verb, "*"):
	case slices.Contains(ownState, resource):
		allowed = role.Kind == "Role" && (grant.named || grant.verb == "create") || grant.named && grant.verb == "get"
	case resource == "rebalanceplans" && grant.verb == "patch":
		allowed = role.Name == release+"-approver"
	case resource == "namespaces" && grant.verb == "patch":
		allowed = grant.named && (role.Name == release+"-pauser" || role.Name == release+"-cleanup")
	case resource == "deployments/scale":
		allowed = role.Kind == "Role" && grant.named && role.Name == release+"-cleanup"
	default:
		allowed = slices.Contains(slices.Concat(writable[resource], []string{"get", "list", "watch"}), grant.verb)
	}
	return allowed
}

type roleGrant struct {
	resource, verb string
	named          bool
}

func grantsOf(role rbacv1.Role) (grants []roleGrant) {
	for _, rule := range role.Rules {
		for _, resource := range rule.Resources {
			for _, verb := range rule.Verbs {
				grants = append(grants, roleGrant{resource, verb, len(rule.ResourceNames) > 0})
			}
		}
	}
	return grants
}

func decodeManifests[T any](t *testing.T, manifests string) (objects []T) {
	t.Helper()
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests))
	for {
		var object T
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		must(t, err)
		objects = append(objects, object)
	}
}

// monitoringCRD stands in for one of the Prometheus Operator's, and checks no field.
const monitoringCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[2]s.monitoring.coreos.com}
spec:
  group: monitoring.coreos.com
  scope: Namespaced
  names: {kind: %[1]s, plural: %[2]s}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

func TestDeployVariantsPassADryRun(t *testing.T) {
	t.Parallel()
	d := newDesk(t, sandbox.New(t, sandbox.Cluster{}, sandbox.Options{NoKubeVirt: true}))
	d.do("kubectl", "apply", "-f", "../deploy/base/namespace.yaml")
	for _, kind := range []string{"ServiceMonitor", "PrometheusRule"} {
		_, err := d.try(fmt.Sprintf(monitoringCRD, kind, strings.ToLower(kind)+"s"), "kubectl", "create", "-f", "-")
		must(t, err)
	}
	d.do("kubectl", "wait", "crd", "--all", "--for=condition=Established")
	// Pod Security only warns of a pod template.
	dryRun := func(manifests string) error {
		_, err := d.try(manifests, "kubectl", "apply", "--dry-run=server", "--warnings-as-errors", "-f", "-")
		return err
	}
	variants := d.variants()
	for name, manifests := range variants {
		if err := dryRun(manifests); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	lax := strings.ReplaceAll(variants["deploy/"], "runAsNonRoot: true", "runAsNonRoot: false")
	if err := dryRun(lax); err == nil || !strings.Contains(err.Error(), "PodSecurity") {
		t.Errorf("want a pod that may be root refused, got %v", err)
	}

	d.do("kubectl", "apply", "-k", "../deploy")
	d.do("kubectl", "create", "-k", "../deploy/crd")
	d.do("kubectl", "wait", "crd", "--all", "--for=condition=Established")
	d.do("kubectl", "apply", "--dry-run=server", "-f", config)
	t.Run("public configs", func(t *testing.T) {
		if os.Getenv("PUBLIC_CONFIGS") == "" {
			t.Skip("set PUBLIC_CONFIGS to compare our CRD with the operator's")
		}
		theirs := crdFields(t, filepath.Join(os.Getenv("PUBLIC_CONFIGS"), "operator", "crd.yaml"))
		if diff := cmp.Diff(theirs, crdFields(t, chartDir+"/files/crd.yaml")); diff != "" {
			t.Errorf("(-theirs +ours):\n%s", diff)
		}
	})
}

type crdSchema struct {
	Type       string
	Enum       []string
	Items      *crdSchema
	Properties map[string]crdSchema
}

// crdFields returns the type of each field of a CRD's spec, and the profiles.
func crdFields(t *testing.T, path string) map[string]string {
	data, err := os.ReadFile(path)
	must(t, err)
	var crd struct {
		Spec struct {
			Versions []struct {
				Schema struct{ OpenAPIV3Schema crdSchema }
			}
		}
	}
	must(t, yaml.Unmarshal(data, &crd))
	fields := map[string]string{}
	var walk func(string, crdSchema)
	walk = func(name string, s crdSchema) {
		fields[name] = s.Type
		if s.Items != nil {
			fields[name] += fmt.Sprint(slices.Sorted(slices.Values(s.Items.Enum)))
		}
		for key, child := range s.Properties {
			walk(name+"."+key, child)
		}
	}
	walk("spec", crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"])
	return fields
}

// playJob does what the sandbox lacks a Job controller and a container engine for: it runs the
// program with a Job's arguments and its account's rights.
func (r *rig) playJob(job batchv1.JobSpec, extra ...string) {
	r.t.Helper()
	pod := job.Template.Spec
	kubeconfig, err := r.ControlPlane.ServiceAccountKubeconfig(r.t.Context(), release, pod.ServiceAccountName)
	must(r.t, err)
	cmd := exec.CommandContext(r.t.Context(), binary, slices.Concat(pod.Containers[0].Args, extra)...)
	cmd.Env = []string{"HOME=" + r.Dir, "KUBECONFIG=" + kubeconfig, "POD_NAMESPACE=" + release, "PROMETHEUS_URL=" + r.Prometheus.URL()}
	if output, err := cmd.CombinedOutput(); err != nil || bytes.Contains(output, []byte("forbidden")) {
		r.t.Fatalf("%v: %v\n%s", cmd.Args, err, output)
	}
}

func (r *rig) uninstallChart(d operatorsDesk) {
	r.t.Helper()
	var output bytes.Buffer
	helm := d.command("helm", "uninstall", release, "--namespace", release)
	helm.Stdout, helm.Stderr = &output, &output
	must(r.t, helm.Start())
	jobs := r.Kube.BatchV1().Jobs(release)
	var job *batchv1.Job
	sandbox.Await(r.t, "the cleanup hook", func() bool {
		var err error
		job, err = jobs.Get(r.t.Context(), release+"-cleanup", metav1.GetOptions{})
		return err == nil
	})
	r.playJob(job.Spec)
	now := metav1.Now()
	job.Status = batchv1.JobStatus{StartTime: &now, CompletionTime: &now, Succeeded: 1, Conditions: []batchv1.JobCondition{
		{Type: batchv1.JobSuccessCriteriaMet, Status: "True"}, {Type: batchv1.JobComplete, Status: "True"},
	}}
	_, err := jobs.UpdateStatus(r.t.Context(), job, metav1.UpdateOptions{})
	must(r.t, err)
	if err := helm.Wait(); err != nil {
		r.t.Fatalf("helm uninstall: %v\n%s", err, &output)
	}
	left := d.do("kubectl", "get", "-A", "-o", "name",
		"clusterroles,clusterrolebindings,roles,serviceaccounts,configmaps,leases,deployments,cronjobs,virtualmachineinstancemigrations")
	if found := regexp.MustCompile(`.*(virt-rebalancer|kubevirt\.io/).*`).FindAllString(left, -1); len(found) > 0 || len(r.taints()) > 0 {
		r.t.Errorf("the uninstall left %v, and the taints %v", found, r.taints())
	}
}

func TestDeployChartInstallsAndUninstalls(t *testing.T) {
	t.Parallel()
	r := newRig(t, busyPools(), frozen)
	d := newDesk(t, r.Sandbox)
	install := func(values string) {
		d.do("helm", "upgrade", "--install", release, chartDir, "--namespace", release, "--create-namespace", "--set", values)
	}
	install("kind=CronJob,crd.install=true")
	d.do("kubectl", "wait", "crd", "--all", "--for=condition=Established")
	d.do("kubectl", "apply", "-f", config)
	cronJob, err := r.Kube.BatchV1().CronJobs(release).Get(t.Context(), release, metav1.GetOptions{})
	must(t, err)
	r.playJob(cronJob.Spec.JobTemplate.Spec)
	if len(r.taints()) == 0 || len(r.KubeVirt.Migrations()) == 0 {
		t.Fatalf("want a run to leave taints and migrations, got %v and %v", r.taints(), r.KubeVirt.Migrations())
	}
	r.uninstallChart(d)

	// The CRD now exists, and is made to differ from the chart's.
	const crd = "crd/kubedeschedulers.operator.openshift.io"
	d.do("kubectl", "patch", crd, "--type=json", "-p", `[{"op":"remove","path":"/spec/versions/0/additionalPrinterColumns"}]`)
	before := d.do("kubectl", "get", crd, "-o", "jsonpath={.spec}")
	install("crd.install=true")
	install("crd.install=true,replicas=1")
	r.uninstallChart(d)
	if diff := cmp.Diff(before, d.do("kubectl", "get", crd, "-o", "jsonpath={.spec}")); diff != "" {
		t.Errorf("an existing CRD changed:\n%s", diff)
	}
	d.do("kubectl", "get", "-f", config)
}

var (
	promQLNoise    = regexp.MustCompile(`\b(by|on) \([^)]*\)|\[\w+\]|\b(and|or|unless)\b|\w+ *\(`)
	promQLSelector = regexp.MustCompile(`[a-zA-Z_]\w*(\{[^}]*\})?`)
	promQLGrouping = regexp.MustCompile(`\bby \(([^)]*)\)`)
)

// checkQuery runs a query. As one with a misspelt name runs too, each of its selectors has to
// find series, with the labels that the query groups by.
func (r *rig) checkQuery(query string) error {
	if _, err := r.Prometheus.Query(r.t.Context(), query); err != nil {
		return err
	}
	selectors := promQLSelector.FindAllString(promQLNoise.ReplaceAllString(promQLGrouping.ReplaceAllString(query, "("), " "), -1)
	if len(selectors) == 0 {
		return fmt.Errorf("%s names no metric", query)
	}
	for _, selector := range selectors {
		if found, err := r.Prometheus.Query(r.t.Context(), selector+` and on (job) up{job="virt-rebalancer"}`); len(found) == 0 {
			return errors.Join(fmt.Errorf("%s: the controller exports no %s", query, selector), err)
		}
	}
	for _, grouping := range promQLGrouping.FindAllStringSubmatch(query, -1) {
		for label := range strings.SplitSeq(grouping[1], ", ") {
			if found, err := r.Prometheus.Query(r.t.Context(), fmt.Sprintf(`%s unless on (%s) vector(0)`, selectors[0], label)); len(found) == 0 {
				return errors.Join(fmt.Errorf("%s: %s has no label %s", query, selectors[0], label), err)
			}
		}
	}
	return nil
}

// monitoringQueries returns the alerts' queries by name, and the dashboard's.
func monitoringQueries(t *testing.T) (alerts map[string]string, panels []string) {
	var files struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
		Panels []struct{ Targets []struct{ Expr string } }
	}
	for _, name := range []string{"alerts.yaml", "dashboard.json"} {
		data, err := os.ReadFile(filepath.Join(chartDir, "files", name))
		must(t, err)
		must(t, yaml.Unmarshal(data, &files))
	}
	alerts = map[string]string{}
	for _, group := range files.Groups {
		for _, rule := range group.Rules {
			alerts[rule.Alert] = rule.Expr
		}
	}
	for _, panel := range files.Panels {
		for _, target := range panel.Targets {
			panels = append(panels, target.Expr)
		}
	}
	if len(alerts) == 0 || len(panels) == 0 {
		t.Fatalf("found %d alerts and %d dashboard queries", len(alerts), len(panels))
	}
	return alerts, panels
}

const scrapeConfig = `
rule_files: [%q]
scrape_configs:
- {job_name: virt-rebalancer, scrape_interval: 1s, static_configs: [{targets: [%q]}]}
`

func TestDeployQueriesRunOnRealMetrics(t *testing.T) {
	t.Parallel()
	// Some series exist only while there is trouble: here a host without readings, and VMs on hold.
	cluster := busyPools()
	r := newRig(t, cluster, sandbox.Options{})
	d := newDesk(t, r.Sandbox)
	d.do("kubectl", "apply", "-k", "../deploy/base")
	d.do("kubectl", "annotate", "namespace", cluster.VMs[0].Namespace, "virt-rebalancer.io/hold=true")
	r.Metrics.SetMissingHosts(cluster.Hosts[len(cluster.Hosts)-1].Name)

	addresses, err := program.FreeAddresses(1)
	must(t, err)
	rules, err := filepath.Abs(chartDir + "/files/alerts.yaml")
	must(t, err)
	must(t, os.WriteFile(filepath.Join(r.Dir, "prometheus.yaml"), fmt.Appendf(nil, scrapeConfig, rules, addresses[0]), 0o600))
	must(t, r.Metrics.Settle(t.Context())) // restarts Prometheus, which would refuse bad rules

	failover := filepath.Join(r.Dir, "failover.yaml")
	must(t, os.WriteFile(failover, []byte("{apiVersion: virt-rebalancer.io/v1alpha1, kind: RebalancePolicy, failover: {count: 1}}"), 0o600))
	controller := exec.CommandContext(t.Context(), binary, "run", "--config", config, "--config", failover, "--mode", "Predictive", "--metrics-bind-address", addresses[0].String())
	controller.Env, controller.Stderr = append(r.Env(), "HOME="+r.Dir), t.Output()
	must(t, controller.Start())
	t.Cleanup(func() { _ = controller.Wait() }) // it is killed
	holds := func(query string) bool {
		found, err := r.Prometheus.Query(t.Context(), query)
		must(t, err)
		return len(found) > 0
	}
	sandbox.Await(t, "a cycle to be scraped", func() bool {
		time.Sleep(250 * time.Millisecond)
		return holds(`virt_rebalancer_cycles_total{result="success"} > 0 and on () virt_rebalancer_node_load and on () virt_rebalancer_host_loss_fatal`)
	})

	alerts, panels := monitoringQueries(t)
	for _, query := range slices.AppendSeq(panels, maps.Values(alerts)) {
		if err := r.checkQuery(query); err != nil {
			t.Error(err)
		}
	}
	for _, misspelt := range []string{
		`max(virt_rebalancer_config_vaild)`, `max(virt_rebalancer_state{state="yielding"})`, `max by (host) (virt_rebalancer_node_load)`,
	} {
		if r.checkQuery(misspelt) == nil {
			t.Errorf("%s passes the check", misspelt)
		}
	}
	for name, query := range alerts {
		if got, want := holds(query), name == "VirtRebalancerLoadUnknown"; got != want {
			t.Errorf("the condition of %s is %t, want %t", name, got, want)
		}
	}
	must(t, controller.Process.Kill())
	sandbox.Await(t, "the alert that none leads", func() bool { return holds(alerts["VirtRebalancerNoLeader"]) })
}

func TestDeployManualCoversEveryAlert(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile("../docs/operations.md")
	must(t, err)
	alerts, _ := monitoringQueries(t)
	for name := range alerts {
		if !bytes.Contains(manual, []byte("`"+name+"`")) {
			t.Errorf("the manual does not say what to do about %s", name)
		}
	}
}
