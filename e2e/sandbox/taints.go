package sandbox

import (
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/virt-rebalancer/virt-rebalancer/e2e/sandbox/reconcile"
)

// TaintLog remembers every taint that a host has carried, however briefly.
type TaintLog struct {
	mu   sync.Mutex
	keys map[string]sets.Set[string]
}

func newTaintLog(nodes reconcile.Store[*corev1.Node]) (*TaintLog, error) {
	l := &TaintLog{keys: map[string]sets.Set[string]{}}
	return l, nodes.OnChange(func(node *corev1.Node, _ bool) { l.record(node) })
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
