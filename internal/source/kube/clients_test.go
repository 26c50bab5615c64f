package kube

import (
	"fmt"
	"io"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestTheControllerIsSeenWhateverTheClocksSay(t *testing.T) {
	for name, c := range map[string]struct {
		// server and controller are their clocks' leads over ours, and age is the time since the last renewal.
		server, controller, age time.Duration
		want                    string
	}{
		"ours is ahead":               {server: -20 * time.Second, controller: -20 * time.Second, want: "leader"},
		"the controller's is behind":  {controller: -20 * time.Second, want: "leader"},
		"dead, and ours is behind":    {server: time.Hour, controller: time.Hour, age: time.Minute},
		"dead, and its own was ahead": {controller: time.Hour, age: time.Minute},
	} {
		live := connect(t, func(w http.ResponseWriter, _ *http.Request) {
			now := time.Now().UTC()
			w.Header().Set("Date", now.Add(c.server).Format(http.TimeFormat))
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"metadata": {"annotations": {%q: %q}, "managedFields": [
				{"time": %q, "fieldsV1": {"f:spec": {"f:renewTime": {}}}}, {"time": %q, "fieldsV1": {"f:metadata": {}}}]},
				"spec": {"holderIdentity": "leader", "leaseDurationSeconds": 15, "renewTime": %q}}`,
				StateAnnotation, StateActing, now.Add(c.server-c.age).Format(time.RFC3339), now.Add(c.server).Format(time.RFC3339),
				now.Add(c.controller-c.age).Format(metav1.RFC3339Micro))
		})
		if got, err := live.ActingController(t.Context(), "state"); got != c.want || err != nil {
			t.Errorf("%s: got %q and %v, want %q", name, got, err, c.want)
		}
	}
}

func TestOneFaultOfTheServerIsNoError(t *testing.T) {
	var requests atomic.Int32
	live := connect(t, func(w http.ResponseWriter, r *http.Request) {
		switch requests.Add(1) {
		case 1:
			w.WriteHeader(http.StatusServiceUnavailable)
		case 2:
			panic(http.ErrAbortHandler)
		default:
			w.Header().Set("Content-Type", r.Header.Get("Content-Type"))
			body, _ := io.ReadAll(r.Body)
			_, _ = w.Write(body)
		}
	})
	sent := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "history"}}
	if got, err := live.clients.Kube.CoreV1().ConfigMaps("state").Update(t.Context(), sent, metav1.UpdateOptions{}); err != nil || got.Name != sent.Name {
		t.Errorf("got %v and %v", got, err)
	}
}
