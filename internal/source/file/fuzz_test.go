package file

import (
	"bytes"
	"errors"
	"os"
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/cluster"
)

// FuzzSnapshot checks that a file is refused as a bad snapshot, or else can be indexed.
func FuzzSnapshot(f *testing.F) {
	sample, err := os.ReadFile("../testdata/dump.yaml")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(sample)
	f.Add([]byte("\xef\xbb\xbfapiVersion: v1\r\nkind: NodeList\r\nitems:\r\n- &n {metadata: {name: a}}\r\n- <<: *n\r\n"))
	f.Add([]byte(`{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}, "status": {"allocatable": {"cpu": "4"}}}
{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": {"nodeName": "a", "containers": [{"resources": {"requests": {"cpu": "1"}}}]}}
{"apiVersion": "kubevirt.io/v1", "kind": "VirtualMachineInstance", "metadata": {"name": "v"}, "status": {"nodeName": "a", "phase": "Running"}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		objects, _, err := NewFiles("-", bytes.NewReader(data)).Objects(t.Context())
		if err != nil {
			if !errors.Is(err, ErrBadSnapshot) {
				t.Errorf("want a bad snapshot, got %v", err)
			}
			return
		}
		if s := cluster.Build(cluster.Input{Objects: objects}); len(s.Nodes) != len(objects.Nodes) {
			t.Errorf("indexed %d of %d nodes", len(s.Nodes), len(objects.Nodes))
		}
	})
}
