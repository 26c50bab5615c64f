package cluster

import "k8s.io/apimachinery/pkg/labels"

// Labels returns those that a policy selects the workload by. A VMI's go before its
// launcher's, which lacks those that were set after it started.
func (w *Workload) Labels() labels.Labels { return workloadLabels{w} }

type workloadLabels struct{ *Workload }

func (w workloadLabels) Lookup(key string) (string, bool) {
	if w.VM != nil {
		if value, ok := w.VM.Instance.Labels[key]; ok {
			return value, true
		}
	}
	value, ok := w.Pod.Labels[key]
	return value, ok
}

func (w workloadLabels) Has(key string) bool {
	_, ok := w.Lookup(key)
	return ok
}

func (w workloadLabels) Get(key string) string {
	value, _ := w.Lookup(key)
	return value
}
