package object

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// OpenShiftScheduler is what we read of OpenShift's Scheduler object.
type OpenShiftScheduler struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		DefaultNodeSelector string `json:"defaultNodeSelector,omitempty"`
		Profile             string `json:"profile,omitempty"`
	} `json:"spec"`
}

// DeepCopyObject lets a watch carry the object.
func (s *OpenShiftScheduler) DeepCopyObject() runtime.Object {
	c := *s
	s.DeepCopyInto(&c.ObjectMeta)
	return &c
}
