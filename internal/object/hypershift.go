package object

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// NodePool is what we read of HyperShift's NodePool.
type NodePool struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ClusterName string `json:"clusterName"`
		Replicas    *int   `json:"replicas,omitempty"`
		PausedUntil string `json:"pausedUntil,omitempty"`
		AutoScaling struct {
			Min *int `json:"min,omitempty"`
			Max *int `json:"max,omitempty"`
		} `json:"autoScaling,omitzero"`
		Management struct {
			UpgradeType string `json:"upgradeType"`
		} `json:"management"`
		Platform struct {
			Type string `json:"type"`
		} `json:"platform"`
	} `json:"spec"`
	Status struct {
		Replicas   int             `json:"replicas"`
		Conditions []PoolCondition `json:"conditions,omitempty"`
	} `json:"status"`
}

// PoolCondition is a NodePool's condition without its message, which can be long.
type PoolCondition struct {
	Type   string                 `json:"type"`
	Status metav1.ConditionStatus `json:"status"`
	Since  metav1.Time            `json:"lastTransitionTime"`
}

// HostedCluster is what we read of HyperShift's HostedCluster.
type HostedCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		PausedUntil string `json:"pausedUntil,omitempty"`
		Autoscaling struct {
			MaxNodesTotal *int `json:"maxNodesTotal,omitempty"`
		} `json:"autoscaling,omitzero"`
		Platform struct {
			KubeVirt struct {
				Credentials struct {
					InfraNamespace string `json:"infraNamespace"`
				} `json:"credentials,omitzero"`
			} `json:"kubevirt,omitzero"`
		} `json:"platform,omitzero"`
	} `json:"spec"`
}

// Machine is what we read of Cluster API's Machine, which is the same in v1beta1 and v1beta2.
type Machine struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		InfrastructureRef struct {
			Kind string `json:"kind"`
			Name string `json:"name"`
		} `json:"infrastructureRef"`
	} `json:"spec"`
}

// DeepCopyObject lets a watch carry the object.
func (p *NodePool) DeepCopyObject() runtime.Object {
	c := *p
	p.DeepCopyInto(&c.ObjectMeta)
	scaling := &c.Spec.AutoScaling
	c.Spec.Replicas, scaling.Min, scaling.Max = copied(c.Spec.Replicas), copied(scaling.Min), copied(scaling.Max)
	c.Status.Conditions = slices.Clone(c.Status.Conditions)
	return &c
}

// DeepCopyObject lets a watch carry the object.
func (h *HostedCluster) DeepCopyObject() runtime.Object {
	c := *h
	h.DeepCopyInto(&c.ObjectMeta)
	c.Spec.Autoscaling.MaxNodesTotal = copied(c.Spec.Autoscaling.MaxNodesTotal)
	return &c
}

// DeepCopyObject lets a watch carry the object.
func (m *Machine) DeepCopyObject() runtime.Object {
	c := *m
	m.DeepCopyInto(&c.ObjectMeta)
	return &c
}

func copied(n *int) *int {
	if n == nil {
		return nil
	}
	return new(*n)
}
