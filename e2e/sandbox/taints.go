package sandbox

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/cache"
)

// TaintLog remembers every taint that a host has carried, however briefly.
type TaintLog struct {
	mu   sync.Mutex
	keys map[string]sets.Set[string]
}

func newTaintLog(nodes cache.SharedIndexInformer) (*TaintLog, error) {
	l := &TaintLog{keys: map[string]sets.Set[string]{}}
	_, err := nodes.AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(node any) { l.record(node.(*corev1.Node)) },
		UpdateFunc: func(_, node any) { l.record(node.(*corev1.Node)) },
	})
	return l, err
}

func (l *TaintLog) record(node *corev1.Node) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.keys[node.Name] == nil {
		l.keys[node.Name] = sets.New[string]()
	}
	for _, taint := range node.Spec.Taints {
		l.keys[node.Name].Insert(taint.Key)
	}
}

// Carried says whether the host has ever had a taint with the key.
func (l *TaintLog) Carried(host, key string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.keys[host].Has(key)
}
