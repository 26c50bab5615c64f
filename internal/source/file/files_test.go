package file

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
)

const (
	sampleDump = "../testdata/dump.yaml"
	oneNode    = "apiVersion: v1\nkind: Node\nmetadata: {name: a}\n"
)

func sampleObjects(t *testing.T) object.Lists {
	t.Helper()
	objects, warnings, err := NewFiles(sampleDump, nil).Objects(t.Context())
	if err != nil || len(warnings) > 0 {
		t.Fatalf("error %v, warnings %q", err, warnings)
	}
	return objects
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func TestEveryFieldOfObjectsHasAKind(t *testing.T) {
	for field, value := range reflect.ValueOf(sampleObjects(t)).Fields() {
		if value.Len() == 0 {
			t.Errorf("no %s were read", field.Name)
		}
	}
}

func TestTrimming(t *testing.T) {
	data, err := json.Marshal(sampleObjects(t))
	if err != nil {
		t.Fatal(err)
	}
	if before, _, found := strings.Cut(string(data), "BULK"); found {
		t.Errorf("bulk was kept after %s", before[max(0, len(before)-80):])
	}
	for _, kept := range []string{
		`"kubevirt.io/domain":"db"`, "prefer-no-eviction", "virt-rebalancer.io/hold", "config.mirror", `"controller":true`,
		`"restartPolicy":"Always"`, `"image":"launcher"`, `"hostPort":8080`, `"cpu":"200m"`, `"claimName":"db"`,
		`"emptyDir":{}`, `"Type":"Ready"`, `"restartCount":3`, "OOMKilled", `"key":"zone"`,
		`"selector":{"app":"db"}`, `"guest":"8Gi"`, "127.0.0.11", "v1.6.0", `"count":16`, "tier=app",
	} {
		if !strings.Contains(string(data), kept) {
			t.Errorf("%s was dropped", kept)
		}
	}
}

func TestOnlyAnUnfinishedBackupCounts(t *testing.T) {
	vmis := sampleObjects(t).VMIs
	if !vmis[0].BackingUp || vmis[1].BackingUp || vmis[0].Status.NodeName != "host-1" {
		t.Errorf("got %+v and %+v", vmis[0], vmis[1])
	}
}

func TestAFolderIsReadAsOneDump(t *testing.T) {
	sample, err := os.ReadFile(sampleDump)
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	for name, text := range map[string]string{
		"all.yaml": string(sample), "again/ALL.YML": string(sample), "none.json": `{"kind": "List", "items": []}`,
		"notes.txt": "{", ".git/x.json": "{", "._all.yaml": "{",
	} {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	got, warnings, err := NewFiles(folder, nil).Objects(t.Context())
	if err != nil || len(warnings) > 0 {
		t.Fatalf("error %v, warnings %q", err, warnings)
	}
	if diff := cmp.Diff(sampleObjects(t), got); diff != "" {
		t.Error(diff)
	}
}

func TestStandardInputServesEveryCall(t *testing.T) {
	files := NewFiles("-", strings.NewReader(oneNode))
	for range 2 {
		if got, _, err := files.Objects(t.Context()); err != nil || len(got.Nodes) != 1 {
			t.Fatalf("got %v, %v", got, err)
		}
	}
}

func TestAnInterruptEndsTheWaitForStandardInput(t *testing.T) {
	silent, _ := io.Pipe()
	defer silent.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, _, err := NewFiles("-", silent).Objects(ctx); !errors.Is(err, context.Canceled) || errors.Is(err, ErrBadSnapshot) {
		t.Errorf("got %v", err)
	}
}

func TestIncompleteDumpsAreWarnedOf(t *testing.T) {
	for want, rest := range map[string]string{
		"has no pods":                    "",
		"no VirtualMachineInstances":     "{apiVersion: v1, kind: Pod, metadata: {name: p, labels: {kubevirt.io: virt-launcher}}}",
		"no KubeVirt object":             "{apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {name: db}}",
		"Node a was saved at two differ": "{apiVersion: v1, kind: Node, metadata: {name: a, resourceVersion: '2'}}",
	} {
		_, warnings, err := NewFiles("-", strings.NewReader(oneNode+"---\n"+rest)).Objects(t.Context())
		if err != nil || !strings.Contains(strings.Join(warnings, "\n"), want) {
			t.Errorf("error %v, warnings %q, want %q", err, warnings, want)
		}
	}
}

func TestBadFiles(t *testing.T) {
	for _, tc := range []struct{ path, stdin, want string }{
		{"testdata/absent.yaml", "", "testdata/absent.yaml: no such file"},
		{t.TempDir(), "", "holds no .yaml"},
		{"-", "", "standard input: the file is empty"},
		{"-", "kind: List\nitems: []", "no nodes; save them with the rest: kubectl get nodes,"},
		{"-", "apiVersion: v1\nkind: Node", "the document at line 1: metadata.name is missing"},
		{"-", "kind: Node\nmetadata: {name: a}", "Node a: apiVersion is missing"},
		{"-", oneNode + "---\nspec: {}", "the document at line 5: kind is missing"},
		{"-", oneNode + "status: {allocatable: {cpu: '1e-999999999'}}", "Node a: status.allocatable.cpu: the number is over the limit"},
		{
			"-", "{apiVersion: virt-rebalancer.io/v1alpha1, kind: ClusterSnapshot, objects: {nodes: [{status: {capacity: {cpu: 1e999999999}}}]}}",
			"objects.nodes[0].status.capacity.cpu: the number is over the limit",
		},
		{"-", oneNode + "status: {allocatable: {cpu: many}}", "standard input: Node a: status.allocatable.cpu: "},
		{
			"-", "{apiVersion: kubevirt.io/v1, kind: VirtualMachineInstance, metadata: {name: db}, status: {nodeName: 1}}",
			"VirtualMachineInstance db: status.nodeName: want a string",
		},
	} {
		_, _, err := NewFiles(tc.path, strings.NewReader(tc.stdin)).Objects(t.Context())
		wantError(t, err, tc.want)
		if !errors.Is(err, ErrBadSnapshot) {
			t.Errorf("%v is not ErrBadSnapshot", err)
		}
	}
}

func TestOversizedFilesAreRefusedUnread(t *testing.T) {
	folder := t.TempDir()
	for _, name := range []string{"a", "b", "c", "d", "e"} {
		path := filepath.Join(folder, name+".json")
		if err := errors.Join(os.WriteFile(path, []byte(`{"`), 0o600), os.Truncate(path, 2<<30+1)); err != nil { // sparse
			t.Fatal(err)
		}
	}
	for path, want := range map[string]string{folder: "over the limit of 8 GiB in total", filepath.Join(folder, "a.json"): "over the limit of 2048 MiB"} {
		_, _, err := NewFiles(path, nil).Objects(t.Context())
		wantError(t, err, "bad snapshot", path, want)
	}
}
