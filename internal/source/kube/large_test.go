package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"reflect"
	goruntime "runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/randfill"
	"sigs.k8s.io/yaml"

	"github.com/virt-rebalancer/virt-rebalancer/internal/object"
	"github.com/virt-rebalancer/virt-rebalancer/internal/source"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// stamped returns n objects from a template, as JSON. Each ten are one owner's.
func stamped(template string, n int) []string {
	text := string(must(yaml.YAMLToJSON(must(os.ReadFile("testdata/" + template)))))
	managed := strings.Repeat(`"f:field":{".":{},"f:name":{}},`, 60)
	items := make([]string, n)
	for i := range items {
		items[i] = strings.NewReplacer("SERIAL", strconv.Itoa(i), "OWNER", strconv.Itoa(i/10), `"MANAGED":{}`, managed+`"f:last":{}`).Replace(text)
	}
	return items
}

func podList(items []string, next string) *corev1.PodList {
	list := &corev1.PodList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "PodList"}, ListMeta: metav1.ListMeta{Continue: next}}
	if err := json.Unmarshal([]byte("["+strings.Join(items, ",")+"]"), &list.Items); err != nil {
		panic(err)
	}
	return list
}

func encodePods(items []string, next string) []byte {
	return must(runtime.Encode(protobuf.NewSerializer(scheme.Scheme, scheme.Scheme), podList(items, next)))
}

func encodeVMIs(items []string, next string) []byte {
	return fmt.Appendf(nil, `{"items":[%s],"kind":"VirtualMachineInstanceList","metadata":{"continue":%q}}`, strings.Join(items, ","), next)
}

func kindNamed(name string) *source.Kind {
	return source.Kinds[slices.IndexFunc(source.Kinds, func(k *source.Kind) bool { return k.Name == name })]
}

func TestPodsFromTheWireEqualThoseDecodedInFull(t *testing.T) {
	items := append(stamped("pod.yaml", 25), `{}`)
	body := encodePods(items, "")
	got := must(new(Live).builtInPage(kindNamed("Pod"), body)).objects
	want := must(runtime.Decode(scheme.Codecs.UniversalDeserializer(), body)).(*corev1.PodList).Items
	clear(body) // the buffer is used again
	for i := range want {
		if diff := cmp.Diff(kindNamed("Pod").Trim(&want[i]), got[i]); diff != "" {
			t.Fatal(diff)
		}
	}
	if got[0].(*object.Pod).Spec.PodTemplate != got[1].(*object.Pod).Spec.PodTemplate {
		t.Error("two pods of one owner do not share their template")
	}
}

// With every field set, one that the wire reader or object.Pod forgets shows as a difference.
func TestAnyPodFromTheWireEqualsItDecodedInFull(t *testing.T) {
	filler := randfill.NewWithSeed(1).NilChance(0.2).NumElements(1, 2).Funcs(
		func(q *resource.Quantity, c randfill.Continue) {
			*q = *resource.NewQuantity(c.Int63n(9), resource.DecimalSI)
		},
		func(source *corev1.VolumeSource, c randfill.Continue) { fillOneField(source, c) },
		func(state *corev1.ContainerState, c randfill.Continue) { fillOneField(state, c) },
	)
	var reader podReader
	for range 300 {
		var random, decoded corev1.Pod
		filler.Fill(&random)
		message := must(random.Marshal())
		must(0, decoded.Unmarshal(message))
		want, got := kindNamed("Pod").Trim(&decoded), must(reader.read(message))
		if diff := cmp.Diff(want, got) + cmp.Diff(want, object.NewPod(got.Object())); diff != "" {
			t.Fatal(diff)
		}
	}
}

func fillOneField[T any](union *T, c randfill.Continue) {
	fields := reflect.ValueOf(union).Elem()
	c.Fill(fields.Field(c.Intn(fields.NumField())).Addr().Interface())
}

func TestAPodListThatIsCutShortIsRefused(t *testing.T) {
	body := encodePods(stamped("pod.yaml", 2), "")
	_, err := new(Live).builtInPage(kindNamed("Pod"), body[:len(body)/2])
	wantError(t, err, "not a PodList")
	list, _ := protobufPods(body)
	_, err = new(podReader).page(list[:len(list)-1])
	wantError(t, err, "malformed")
}

func TestVMIsReadInOnePassEqualThoseDecodedInFull(t *testing.T) {
	k, body := kindNamed("VirtualMachineInstance"), encodeVMIs(stamped("vmi.yaml", 25), "")
	got, want := must(vmiPage(k, body)).objects, must(customPage(k, body)).objects
	clear(body)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if got[0].(*object.VMI).Spec.Affinity != got[1].(*object.VMI).Spec.Affinity {
		t.Error("two VMs of one pool do not share their affinity")
	}
}

// BenchmarkList also reports the heap that each object keeps. It shows what podReader saves over client-go.
func BenchmarkList(b *testing.B) {
	const objects = 5000
	pages := map[string][][]byte{}
	add := func(resource string, items []string, encode func([]string, string) []byte) {
		for chunk := range slices.Chunk(items, pageSize) {
			next := ""
			if n := len(pages[resource]) + 1; n*pageSize < objects {
				next = strconv.Itoa(n)
			}
			pages[resource] = append(pages[resource], encode(chunk, next))
		}
	}
	add("pods", stamped("pod.yaml", objects), encodePods)
	add("virtualmachineinstances", stamped("vmi.yaml", objects), encodeVMIs)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		i, _ := strconv.Atoi(r.FormValue("continue"))
		body := pages[path.Base(r.URL.Path)][i]
		w.Header().Set("Content-Type", runtime.ContentTypeJSON)
		if bytes.HasPrefix(body, []byte("k8s")) {
			w.Header().Set("Content-Type", runtime.ContentTypeProtobuf)
		}
		_, _ = w.Write(body)
	}))
	defer server.Close()
	list := func(ctx context.Context, l *Live, k *source.Kind) ([]metav1.Object, error) { return l.list(ctx, k) }
	for _, tc := range []struct {
		name, kind string
		list       func(context.Context, *Live, *source.Kind) ([]metav1.Object, error)
	}{
		{"Pod", "Pod", list},
		{"PodByClientGo", "Pod", listPodsByClientGo},
		{"VirtualMachineInstance", "VirtualMachineInstance", list},
	} {
		b.Run(tc.name, func(b *testing.B) {
			b.ReportAllocs()
			var kept []metav1.Object
			before := heapInUse()
			for b.Loop() {
				kept = must(tc.list(b.Context(), NewLive(must(NewClients(&rest.Config{Host: server.URL}))), kindNamed(tc.kind)))
			}
			b.ReportMetric((heapInUse()-before)/float64(len(kept)), "kept-B/object")
			goruntime.KeepAlive(kept)
		})
	}
}

// listPodsByClientGo is the alternative to podReader: decode each page in full, and trim it.
func listPodsByClientGo(ctx context.Context, l *Live, k *source.Kind) (pods []metav1.Object, err error) {
	for options := (metav1.ListOptions{Limit: pageSize}); ; {
		list, err := l.clients.Kube.CoreV1().Pods("").List(ctx, options)
		if err != nil {
			return nil, err
		}
		for i := range list.Items {
			pods = append(pods, k.Trim(&list.Items[i]))
		}
		if options.Continue = list.Continue; list.Continue == "" {
			return pods, nil
		}
	}
}

func heapInUse() float64 {
	var stats goruntime.MemStats
	goruntime.GC()
	goruntime.GC() // empties the pools
	goruntime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
