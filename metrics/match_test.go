package metrics

import (
	"testing"

	"github.com/prometheus/common/model"
)

func TestMatch(t *testing.T) {
	index := newNodeIndex([]Node{
		{Name: "a.example.com", Hostname: "a", Addresses: []string{"192.0.2.1", "2001:db8::1", "198.51.100.1"}},
		{Name: "b", Addresses: []string{"192.0.2.11", "198.51.100.1"}},
		{Name: "c", Hostname: "b"},
	})
	for _, tc := range []struct {
		name   string
		labels model.Metric
		want   string
	}{
		{"name", model.Metric{"instance": "a.example.com"}, "a.example.com"},
		{"name and port", model.Metric{"instance": "A.example.com:9100"}, "a.example.com"},
		{"hostname", model.Metric{"nodename": "a"}, "a.example.com"},
		{"IPv4 and port", model.Metric{"instance": "192.0.2.11:9100"}, "b"},
		{"IPv6 and port", model.Metric{"instance": "[2001:DB8:0::1]:9100"}, "a.example.com"},
		{"bare IPv6", model.Metric{"instance": "2001:db8::1"}, "a.example.com"},
		{"node label before instance", model.Metric{"kubernetes_node": "c", "instance": "192.0.2.1:9100"}, "c"},
		{"name before another's hostname", model.Metric{"node": "b"}, "b"},
		{"shared address", model.Metric{"instance": "198.51.100.1:9100"}, ""},
		{"stranger", model.Metric{"instance": "192.0.2.111:9100"}, ""},
		{"no labels", model.Metric{}, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			var labels labelSet
			for name, value := range tc.labels {
				labels = append(labels, model.LabelPair{Name: name, Value: value})
			}
			if got := index.match(labels); got != tc.want {
				t.Errorf("matched %q, want %q", got, tc.want)
			}
		})
	}
}
