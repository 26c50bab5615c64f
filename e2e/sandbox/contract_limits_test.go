package sandbox_test

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	policyv1 "kubevirt.io/api/migrations/v1alpha1"
	policyclient "kubevirt.io/client-go/kubevirt/typed/migrations/v1alpha1"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/controlplane"
	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/kubevirt"
)

func slots(r rig) {
	var vms []sandbox.VM
	for i, host := range []string{"host-01", "host-01", "host-01", "host-02", "host-02", "host-03", "host-03"} {
		vms = append(vms, sandbox.VM{Name: fmt.Sprint("slot-", i), Host: host})
	}
	keys := r.bootAll(vms...)
	// An unschedulable target takes a slot too, and a destination has no limit.
	r.KubeVirt.Inject(keys[0], kubevirt.NeverSchedule)
	stuck := r.migrate(keys[0], "host-04")
	r.reaches(stuck, "Scheduling")
	active := []*migration{r.hold(keys[1], "host-04", "Running")}
	thirdFromHost := r.migrate(keys[2], "host-04")
	r.reaches(thirdFromHost, "Pending")
	active = append(active, r.hold(keys[3], "host-04", "Running"), r.hold(keys[4], "host-04", "Running"), r.hold(keys[5], "host-04", "Scheduling"))
	sixth := r.migrate(keys[6], "host-04")
	r.reaches(sixth, "Pending")
	r.KubeVirt.Inject(keys[5], kubevirt.HoldRunning)
	r.reaches(active[3], "Running")
	for i, m := range map[int]*migration{2: thirdFromHost, 6: sixth} {
		equal(r, "phase", r.get(m).Status.Phase, "Pending")
		equal(r, "conditions", r.conditions(m), nil)
		equal(r, "launchers", r.launchers(keys[i]), []string{vms[i].Host + " Running"})
	}

	r.delete(stuck)
	for _, vm := range keys {
		r.KubeVirt.Release(vm)
	}
	for _, m := range append(active, thirdFromHost, sixth) {
		r.reaches(m, "Succeeded")
	}
	equal(r, "peaks", r.KubeVirt.Peaks(), kubevirt.Peaks{
		Unfinished: kubevirt.Parallelism{Cluster: 7, Source: 3}, Active: kubevirt.Parallelism{Cluster: 5, Source: 2},
	})
}

func quota(r rig) {
	vm := r.boot(sandbox.VM{Namespace: "tight", Name: "tenant"})
	r.must(r.AddQuota(r.t.Context(), "tight", corev1.ResourceList{"requests.memory": resource.MustParse("16Gi")}))
	m := r.migrate(vm, "host-02")
	r.await("the condition", func() bool { return slices.Equal(r.conditions(m), []string{"migrationRejectedByResourceQuota"}) })
	equal(r, "phase", r.get(m).Status.Phase, "Pending")
	equal(r, "launchers", r.launchers(vm), []string{"host-01 Running"})

	// Twice the guest's memory was too little, since both pods have an overhead.
	_, err := r.Kube.CoreV1().ResourceQuotas("tight").Patch(r.t.Context(), "tight", types.MergePatchType,
		[]byte(`{"spec":{"hard":{"requests.memory":"17Gi"}}}`), metav1.PatchOptions{})
	r.must(err)
	r.reaches(m, "Succeeded")
	equal(r, "conditions in the end", r.conditions(m), nil)
}

func policies(r rig) {
	client := policyclient.NewForConfigOrDie(r.ControlPlane.Config(controlplane.Harness)).MigrationPolicies()
	type set = policyv1.LabelSelector
	add := func(name string, vmi, namespace set, spec policyv1.MigrationPolicySpec) {
		spec.Selectors = &policyv1.Selectors{VirtualMachineInstanceSelector: vmi, NamespaceSelector: namespace}
		_, err := client.Create(r.t.Context(), &policyv1.MigrationPolicy{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: spec}, metav1.CreateOptions{})
		r.must(err)
		r.cleanUp(func(ctx context.Context) error { return client.Delete(ctx, name, metav1.DeleteOptions{}) })
	}
	bandwidth := func(amount string) policyv1.MigrationPolicySpec {
		return policyv1.MigrationPolicySpec{BandwidthPerMigration: new(resource.MustParse(amount))}
	}
	settings := func(vm key) string {
		state := r.vmi(vm).Status.MigrationState
		c := state.MigrationConfiguration
		return fmt.Sprintf("%s: bandwidth %s, timeout %d, auto-converge %t", ptr.Deref(state.MigrationPolicyName, "unnamed"),
			c.BandwidthPerMigration, *c.CompletionTimeoutPerGiB, *c.AllowAutoConverge)
	}
	first := r.boot(sandbox.VM{Name: "no-policy"})
	r.reaches(r.migrate(first, "host-04"), "Succeeded")
	equal(r, "without a policy", settings(first), "unnamed: bandwidth 0, timeout 150, auto-converge false")

	inRuled := set{"kubernetes.io/metadata.name": "ruled"}
	add("all", nil, nil, policyv1.MigrationPolicySpec{AllowAutoConverge: new(true), CompletionTimeoutPerGiB: new(int64(800))})
	add("by-namespace", nil, inRuled, bandwidth("1Mi"))
	add("by-vmi-b", set{"tier": "db"}, nil, bandwidth("2Mi"))
	add("by-vmi-a", set{"tier": "db"}, nil, bandwidth("3Mi"))
	add("with-both", set{"size": "big"}, inRuled, bandwidth("4Mi"))
	add("without-settings", set{"tier": "web"}, nil, policyv1.MigrationPolicySpec{})
	cases := []struct {
		namespace string
		labels    set
		want      string
	}{
		{"default", set{"size": "big"}, "all: bandwidth 0, timeout 800, auto-converge true"},
		{"ruled", nil, "by-namespace: bandwidth 1Mi, timeout 150, auto-converge false"},
		{"ruled", set{"tier": "db"}, "by-vmi-a: bandwidth 3Mi, timeout 150, auto-converge false"},
		{"ruled", set{"tier": "db", "size": "big"}, "with-both: bandwidth 4Mi, timeout 150, auto-converge false"},
		{"default", set{"tier": "web"}, byVersion(r, "unnamed", "v1.9", "without-settings") + ": bandwidth 0, timeout 150, auto-converge false"},
	}
	var vms []sandbox.VM
	for i, c := range cases {
		vms = append(vms, sandbox.VM{Namespace: c.namespace, Name: fmt.Sprint("ruled-", i), Host: fmt.Sprint("host-0", 1+i/2), Labels: c.labels})
	}
	var started []*migration
	for _, vm := range r.bootAll(vms...) {
		started = append(started, r.migrate(vm, "host-04"))
	}
	for i, m := range started {
		equal(r, m.Spec.VMIName, settings(r.reaches(m, "Succeeded").VM), cases[i].want)
	}
}
