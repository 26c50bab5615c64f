package recommendation

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"

	"github.com/virt-rebalancer/virt-rebalancer/internal/api"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
)

// Refusal is an approval that the plan, as it stands, does not allow.
type Refusal struct{ error }

func refuse(format string, args ...any) error { return Refusal{fmt.Errorf(format, args...)} }

// Approve adds to a plan's approval the moves of the workloads, or all moves if none is named. A workload is
// NAMESPACE/NAME, or a name that only one move has. It returns the plan as it then stands.
func (s Store) Approve(ctx context.Context, name string, workloads []string) (approved *api.RebalancePlan, err error) {
	// The controller writes the status meanwhile, so the patch may meet a newer version.
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		p, err := s.open(ctx, name)
		if err != nil {
			return err
		}
		spec, err := widened(p, workloads)
		if err != nil {
			return err
		}
		approved, err = s.patch(ctx, p, spec)
		return err
	})
	return approved, err
}

func (s Store) open(ctx context.Context, name string) (*api.RebalancePlan, error) {
	plans, err := s.List(ctx)
	if err != nil {
		return nil, err
	}
	instead := "no plan waits for approval"
	if current := newestOpen(plans); current != nil {
		instead = "the current one is " + current.Name
	}
	switch i := slices.IndexFunc(plans, func(p *api.RebalancePlan) bool { return p.Name == name }); {
	case i < 0:
		return nil, refuse("there is no RebalancePlan %q; %s", name, instead)
	case !plans[i].Open():
		return nil, refuse("%s is %s, and can no longer be approved; %s", name, cmp.Or(plans[i].Status.Phase, "being deleted"), instead)
	default:
		return plans[i], nil
	}
}

func newestOpen(plans []*api.RebalancePlan) *api.RebalancePlan {
	for _, p := range slices.Backward(plans) {
		if p.Open() {
			return p
		}
	}
	return nil
}

// widened returns the plan's approval with the moves of the workloads added.
func widened(p *api.RebalancePlan, workloads []string) (api.PlanSpec, error) {
	wider := api.RebalancePlan{Spec: api.PlanSpec{Approved: p.Spec.Approved || len(workloads) == 0, ApprovedMoves: slices.Clone(p.Spec.ApprovedMoves)}}
	var named []move.Move
	for _, workload := range workloads {
		found := slices.DeleteFunc(slices.Clone(p.Moves), func(m move.Move) bool { return m.Workload() != workload && m.Name != workload })
		switch {
		case len(found) == 0:
			return api.PlanSpec{}, refuse("%s has no move of %q; 'virt-rebalancer status' lists its moves", p.Name, workload)
		case found[0].Namespace != found[len(found)-1].Namespace:
			return api.PlanSpec{}, refuse("%s moves a %q in several namespaces: name one, as in %s", p.Name, workload, found[0].Workload())
		case !wider.Approves(found[0]):
			wider.Spec.ApprovedMoves = append(wider.Spec.ApprovedMoves, found[0].Workload())
		}
		named = append(named, found...)
	}
	for _, m := range named {
		if i := slices.IndexFunc(p.Moves, func(other move.Move) bool { return other.Step == m.Step && !wider.Approves(other) }); m.Step != "" && i >= 0 {
			return api.PlanSpec{}, refuse("the move of %s helps only together with that of %s: name both", m.Workload(), p.Moves[i].Workload())
		}
	}
	return wider.Spec, nil
}

func (s Store) patch(ctx context.Context, p *api.RebalancePlan, spec api.PlanSpec) (*api.RebalancePlan, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	var patch struct {
		Metadata struct {
			ResourceVersion string `json:"resourceVersion"`
		} `json:"metadata"`
		Spec api.PlanSpec `json:"spec"`
	}
	patch.Metadata.ResourceVersion, patch.Spec = p.ResourceVersion, spec
	data, err := json.Marshal(patch)
	if err != nil {
		return nil, err
	}
	approved, err := decode(s.client.Patch(ctx, p.Name, types.MergePatchType, data, metav1.PatchOptions{}))
	if apierrors.IsForbidden(err) {
		return nil, fmt.Errorf("approve %s: %w; to approve takes the right to patch %s, as in the ClusterRole virt-rebalancer-approver", p.Name, err, api.Plans.GroupResource())
	}
	return approved, err
}
