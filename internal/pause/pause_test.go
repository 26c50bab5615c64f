package pause

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

var noon = time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC)

func TestIn(t *testing.T) {
	for name, tc := range map[string]struct {
		namespace   string
		annotations map[string]string
		paused      bool
	}{
		"no annotation":        {Namespace, nil, false},
		"an empty reason":      {Namespace, map[string]string{Annotation: ""}, true},
		"a tenant's namespace": {"shop", map[string]string{Annotation: ""}, false},
		"only an end":          {Namespace, map[string]string{UntilAnnotation: "2026-03-02T13:00:00Z"}, false},
		"before its end":       {Namespace, map[string]string{Annotation: "", UntilAnnotation: "2026-03-02T12:00:01Z"}, true},
		"at its end":           {Namespace, map[string]string{Annotation: "", UntilAnnotation: "2026-03-02T13:00:00+01:00"}, false},
		"an unreadable end":    {Namespace, map[string]string{Annotation: "", UntilAnnotation: "yesterday"}, true},
	} {
		got := In([]*corev1.Namespace{{ObjectMeta: metav1.ObjectMeta{Name: tc.namespace, Annotations: tc.annotations}}}, noon)
		if (got != nil) != tc.paused {
			t.Errorf("%s: got %v, want paused to be %t", name, got, tc.paused)
		}
	}
}

func TestAPatchReplacesAllOfAnEarlierPause(t *testing.T) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: Namespace, Annotations: map[string]string{}}}
	for _, want := range []*Pause{{Reason: `a "storm"`, By: "ann", Since: noon, Until: noon.Add(time.Hour)}, {Since: noon}, nil} {
		var patch struct {
			Metadata struct{ Annotations map[string]*string }
		}
		if err := json.Unmarshal(Patch(want), &patch); err != nil {
			t.Fatal(err)
		}
		for key, value := range patch.Metadata.Annotations {
			if delete(namespace.Annotations, key); value != nil {
				namespace.Annotations[key] = *value
			}
		}
		if diff := cmp.Diff(want, In([]*corev1.Namespace{namespace}, noon)); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
	if len(namespace.Annotations) > 0 {
		t.Errorf("lifting the pause left %v", namespace.Annotations)
	}
}
