package doctor

import (
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/api"
	"github.com/virt-rebalancer/virt-rebalancer/internal/history"
	"github.com/virt-rebalancer/virt-rebalancer/internal/lock"
	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source/kube"
)

const (
	reviewTimeout   = 30 * time.Second
	parallelReviews = 8

	operatorNamespace = "openshift-kube-descheduler-operator"
	schedulers        = "schedulers.config.openshift.io"
)

// purpose completes "this user may not".
type purpose string

const (
	toRead            purpose = "read the cluster"
	toSeeVolumeLimits purpose = "see how many volumes a node can attach"
	toSeeScheduler    purpose = "see OpenShift's default node selector and scheduler profile"
	toMigrate         purpose = "migrate VMs"
	toEvict           purpose = "evict pods"
	toTaint           purpose = "set soft taints or cordon nodes"
	toRecord          purpose = "keep history and write Events"
	toTakeTurns       purpose = "take turns with others who start moves"
	toSeeRival        purpose = "see whether another balancer is at work"
	toSeePolicy       purpose = "read the cluster's RebalancePolicy"
	toReport          purpose = "write the RebalancePolicy's status, as the controller does"
	toRecommend       purpose = "publish moves for approval, as the controller does"
	toRun             purpose = "be the controller ('run')"
)

var purposes = []purpose{
	toRead, toSeePolicy, toSeeVolumeLimits, toSeeScheduler, toMigrate, toEvict, toTaint, toRecord, toTakeTurns, toSeeRival, toRun, toReport, toRecommend,
}

// right is one verb on one resource, which is spelt as kubectl does: resource.group/subresource.
type right struct {
	purpose                         purpose
	verb, resource, namespace, name string
}

func (r right) String() string {
	text := strings.TrimSpace(r.verb + " " + r.resource + " " + r.name)
	if r.namespace != "" {
		text += " in " + r.namespace
	}
	return text
}

func (r right) attributes() *authorizationv1.ResourceAttributes {
	a := &authorizationv1.ResourceAttributes{Verb: r.verb, Namespace: r.namespace, Name: r.name}
	a.Resource, a.Subresource, _ = strings.Cut(r.resource, "/")
	a.Resource, a.Group, _ = strings.Cut(a.Resource, ".")
	return a
}

func rights(namespace string) (all []right) {
	const (
		vmis       = "virtualmachineinstances.kubevirt.io"
		migrations = "virtualmachineinstancemigrations.kubevirt.io"
		csiNodes   = "csinodes.storage.k8s.io"
		leases     = "leases.coordination.k8s.io"
	)
	add := func(p purpose, verbs, resource, namespace, name string) {
		for verb := range strings.FieldsSeq(verbs) {
			all = append(all, right{p, verb, resource, namespace, name})
		}
	}
	for _, resource := range []string{
		"nodes", "namespaces", "pods", "persistentvolumeclaims", "persistentvolumes", "resourcequotas", "services",
		"poddisruptionbudgets.policy", "priorityclasses.scheduling.k8s.io",
		vmis, migrations, "kubevirts.kubevirt.io", "migrationpolicies.migrations.kubevirt.io",
	} {
		add(toRead, "list", resource, "", "")
		add(toRun, "watch", resource, "", "")
	}
	add(toSeeVolumeLimits, "list", csiNodes, "", "")
	add(toRun, "watch", csiNodes, "", "")
	add(toSeeScheduler, "list", schedulers, "", "")
	add(toRun, "watch", schedulers, "", "")
	add(toMigrate, "get create patch delete", migrations, "", "")
	add(toMigrate, "get", vmis, "", "")
	add(toMigrate, "get", "nodes", "", "")
	add(toEvict, "get", "pods", "", "")
	add(toEvict, "create", "pods/eviction", "", "")
	add(toTaint, "patch", "nodes", "", "")
	add(toRecord, "create", "events", "", "")
	add(toRecord, "create", "configmaps", namespace, "")
	add(toRecord, "get update", "configmaps", namespace, history.Name)
	add(toTakeTurns, "get create update delete", leases, lock.Namespace, lock.Name)
	add(toSeeRival, "get", "deployments.apps", operatorNamespace, "descheduler")
	add(toSeeRival, "get", "deployments.apps", operatorNamespace, "softtainter")
	add(toSeeRival, "get", leases, namespace, kube.LeaseName)
	add(toRun, "create", leases, namespace, "")
	add(toRun, "update", leases, namespace, kube.LeaseName)
	policies, plans := api.Policies.GroupResource().String(), api.Plans.GroupResource().String()
	add(toSeePolicy, "get", policies, "", api.PolicyName)
	add(toReport, "update", policies+"/status", "", api.PolicyName)
	add(toRecommend, "list create delete", plans, "", "")
	add(toRecommend, "update", plans+"/status", "", "")
	return all
}

// deniedRights asks with SelfSubjectAccessReviews, which the API server answers and does not store.
func deniedRights(ctx context.Context, client authorizationclient.SelfSubjectAccessReviewInterface, namespace string) (denied []right, err error) {
	ctx, cancel := context.WithTimeout(ctx, reviewTimeout)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReviews)
	all := rights(namespace)
	allowed := make([]bool, len(all))
	for i, r := range all {
		group.Go(func() error {
			review := &authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: r.attributes()}}
			review, err := client.Create(ctx, review, metav1.CreateOptions{})
			if err != nil {
				return fmt.Errorf("ask what this user may do: %w", err)
			}
			allowed[i] = review.Status.Allowed
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, r := range all {
		if !allowed[i] {
			denied = append(denied, r)
		}
	}
	return denied, nil
}

func checkRights(e *exam) (found Findings) {
	switch {
	case e.Server == nil:
		return Findings{skipped("a snapshot has no user", "run doctor against the cluster")}
	case e.Server.rightsErr != nil:
		return Findings{skipped(e.Server.rightsErr.Error(), "check that the API server answers, and that 'kubectl auth can-i list nodes' works")}
	}
	for _, p := range purposes {
		var lacking []string
		for _, r := range e.Server.denied {
			if r.purpose == p && e.needs(r) {
				lacking = append(lacking, r.String())
			}
		}
		if len(lacking) > 0 {
			found = append(found, Finding{
				Status: e.costOfLacking(p), Message: "this user may not " + string(p), Objects: lacking,
				Fix: "grant these rights; the roles that the chart installs hold them all",
			})
		}
	}
	return found.or(fine("this user may read, migrate, evict, taint, and be the controller"))
}

func (e *exam) needs(r right) bool {
	switch {
	case r.resource == schedulers:
		return e.Server.openShift
	case r.purpose == toSeePolicy || r.purpose == toReport:
		return !e.Server.lacks(api.Policies)
	case r.purpose == toRecommend:
		return !e.Server.lacks(api.Plans) && e.Policy.HasMode(policy.Manual)
	}
	withoutKubeVirt := e.snapshot != nil && !e.snapshot.KubeVirt.Installed
	return !withoutKubeVirt || (r.purpose != toMigrate && !strings.HasSuffix(r.resource, "kubevirt.io"))
}

// costOfLacking lets a user who only looks pass, as long as the policy only looks too.
func (e *exam) costOfLacking(p purpose) Status {
	goals := e.Policy.Goals
	taints := goals.Compact != nil || (goals.Load != nil && goals.Load.SoftTaints)
	acts := p == toMigrate || p == toEvict || (p == toTaint && taints)
	if p == toRead || (acts && e.Policy.Mode != policy.Predictive) {
		return Failed
	}
	return Warning
}
