package sandbox_test

import (
	"math"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	virtv1 "kubevirt.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
)

func TestMixedCluster(t *testing.T) {
	cluster := sandbox.Mixed(1)
	sb := sandbox.New(t, cluster, sandbox.Options{})
	t.Run("Prometheus shows the load", func(t *testing.T) { prometheusShowsTheLoad(rig{sb, t}) })
	t.Run("readings follow a VM", func(t *testing.T) { readingsFollow(rig{sb, t}, cluster.VMs[0]) })
	t.Run("pods are replaced within budgets", func(t *testing.T) { podsAreReplaced(rig{sb, t}) })
	t.Run("users are told apart", func(t *testing.T) { usersAreToldApart(rig{sb, t}) })
}

func (r rig) shows(query string, want float64) {
	r.t.Helper()
	got, err := r.Prometheus.Query(r.t.Context(), query)
	r.must(err)
	if len(got) != 1 || math.Abs(float64(got[0].Value)-want) > 1e-3 {
		r.t.Errorf("%s: want %g, got %v", query, want, got)
	}
}

func prometheusShowsTheLoad(r rig) {
	loads := r.Load.Hosts()
	if len(loads) != 20 || len(r.Placement()) != 218 {
		r.t.Errorf("got %d hosts and %d VMs", len(loads), len(r.Placement()))
	}
	for host, load := range loads {
		low := 0.25
		if host <= "host-04" {
			low = 0.75
		}
		if load.CPU < low || load.CPU > low+0.15 {
			r.t.Errorf("%s is at %.2f", host, load.CPU)
		}
		r.shows(`1 - avg(rate(node_cpu_seconds_total{mode="idle",instance="`+host+`"}[25m]))`, load.CPU)
		r.shows(`1 - node_memory_MemAvailable_bytes{instance="`+host+`"} / node_memory_MemTotal_bytes`, load.Memory)
	}
	r.shows(`sum(rate(container_cpu_usage_seconds_total{pod="database-first-0"}[5m]))`, 2*2)
}

func readingsFollow(r rig, vm sandbox.VM) {
	ctx, name := r.t.Context(), `name="`+vm.Name+`"`
	onlyOn := func(host string) {
		r.t.Helper()
		r.must(r.Metrics.Scrape(ctx))
		r.shows(`count(kubevirt_vmi_memory_resident_bytes{`+name+`})`, 1)
		r.shows(`count(kubevirt_vmi_memory_resident_bytes{`+name+`,node="`+host+`"})`, 1)
	}
	r.Metrics.Freeze(true)
	r.reaches(r.migrate(vm.Key(), "host-20"), virtv1.MigrationSucceeded)
	r.must(r.Load.SetVM(ctx, vm.Key(), sandbox.Use{CPU: 3, Memory: sandbox.GiB}))
	onlyOn(vm.Host)
	r.Metrics.Freeze(false)
	onlyOn("host-20")

	r.must(r.Load.SetPressure(ctx, "host-20", sandbox.Pressure{IO: 0.3}))
	r.must(r.Metrics.Settle(ctx))
	r.shows(`rate(kubevirt_vmi_cpu_usage_seconds_total{`+name+`}[25m])`, 3)
	r.shows(`rate(node_pressure_io_waiting_seconds_total{instance="host-20"}[5m])`, 0.3)
}

func podsAreReplaced(r rig) {
	pods := func(app string) []*corev1.Pod {
		return slices.DeleteFunc(r.Pods(), func(pod *corev1.Pod) bool {
			return pod.Labels[sandbox.AppLabel] != app || pod.Status.Phase != corev1.PodRunning
		})
	}
	isNew := func(pod *corev1.Pod) bool { return pod.GenerateName != "" }
	if web := pods("web"); len(web) != 3 || slices.ContainsFunc(web, isNew) {
		r.t.Fatalf("the starting pods were not adopted: %v", web)
	}
	if err := r.evict(pods("database")[0]); !apierrors.IsTooManyRequests(err) {
		r.t.Errorf("evict against the budget: got %v", err)
	}
	r.must(r.evict(pods("web")[0]))
	sandbox.Await(r.t, "a replacement", func() bool { return len(pods("web")) == 3 && slices.ContainsFunc(pods("web"), isNew) })
	r.must(r.Metrics.Settle(r.t.Context()))
	r.shows(`sum(rate(container_cpu_usage_seconds_total{pod=~"web-.*",container!=""}[5m]))`, 3)
}

func usersAreToldApart(r rig) {
	account, err := r.ControlPlane.ServiceAccountKubeconfig(r.t.Context(), "apps", "default")
	r.must(err)
	for user, kubeconfig := range map[controlplane.User]string{
		controlplane.Program:                           r.ControlPlane.Kubeconfig(controlplane.Program),
		controlplane.Nobody:                            r.ControlPlane.Kubeconfig(controlplane.Nobody),
		controlplane.ServiceAccount("apps", "default"): account,
	} {
		config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
		r.must(err)
		err = kubernetes.NewForConfigOrDie(config).CoreV1().Pods("apps").Delete(r.t.Context(), "absent", metav1.DeleteOptions{})
		if apierrors.IsForbidden(err) == (user == controlplane.Program) {
			r.t.Errorf("%s: got %v", user, err)
		}
		sandbox.Await(r.t, "the request of "+string(user)+" in the audit log", func() bool {
			requests, err := r.ControlPlane.Audit(user)
			r.must(err)
			return len(requests) == 1 && requests[0].RemovesPod() && requests[0].Name == "absent"
		})
	}
}

func TestOddMonitoringWithoutKubeVirt(t *testing.T) {
	r := rig{sandbox.New(t, sandbox.Cluster{Hosts: sandbox.Hosts(3)}, sandbox.Options{NoKubeVirt: true, Metrics: sandbox.MetricsOptions{
		History: 3 * time.Hour, Lag: time.Hour, MissingHosts: []string{"host-02"}, InstanceIsAddress: true, TwoReplicas: true,
	}}), t}
	r.must(r.Load.SetBackground(t.Context(), "host-01", sandbox.Use{Memory: 100 * sandbox.GiB}))
	r.must(r.Metrics.Scrape(t.Context()))
	r.Prometheus.Stop()
	r.must(r.Prometheus.Resume(t.Context()))
	r.shows(`count(node_memory_MemTotal_bytes{instance=~"127.*:9100"} offset 170m)`, 2*2)
	r.shows(`min(node_memory_MemAvailable_bytes)`, 252*sandbox.GiB)
	if _, err := r.Virt.KubeVirts("").List(t.Context(), metav1.ListOptions{}); !apierrors.IsNotFound(err) {
		t.Errorf("list KubeVirt objects: got %v", err)
	}
}
