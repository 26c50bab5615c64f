package cluster

// Memory returns the guest's memory in bytes, or zero if the VMI does not say.
func (vm *VM) Memory() float64 {
	domain := &vm.Instance.Spec.Domain
	if domain.Memory != nil && domain.Memory.Guest != nil {
		return domain.Memory.Guest.AsApproximateFloat64()
	}
	return domain.Resources.Requests.Memory().AsApproximateFloat64()
}
