package migrator_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/virt-rebalancer/virt-rebalancer/migrator"
)

func TestPatienceDoesNotGoByTheStartersClock(t *testing.T) {
	for _, skew := range []time.Duration{-2 * time.Minute, 2 * time.Minute} {
		w := newWorld(t, migrator.Migrate).build()
		created := w.clock.Now()
		w.clock.SetTime(created.Add(skew))
		name := w.start().Migration
		w.edit(name, func(m *migration) { m.CreationTimestamp = metav1.NewTime(created) })
		w.wantResult(w.follow(name), "", "")

		w.clock.SetTime(created.Add(89 * time.Second))
		w.wantResult(w.follow(name), "", "")
		w.clock.Step(time.Second)
		s := w.follow(name)
		if w.wantResult(s, migrator.Held, "cancelled after"); !s.Started.Equal(created) {
			t.Errorf("it started at %s, want %s", s.Started, created)
		}
	}
}

func TestWithoutAClockTheServersTimeCounts(t *testing.T) {
	for age, want := range map[time.Duration]migrator.Result{0: "", time.Hour: migrator.Held} {
		w := newWorld(t, migrator.Migrate).build()
		w.clock.SetTime(time.Now().Add(-24 * time.Hour))
		name := w.start().Migration
		w.clock.Step(age)
		server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
			out.Header().Set("Date", w.clock.Now().UTC().Format(http.TimeFormat))
			out.Header().Set("Content-Type", "application/json")
			switch in.URL.Path {
			case "/version":
				out.WriteHeader(http.StatusForbidden)
			case "/api/v1/nodes/b":
				w.must(json.NewEncoder(out).Encode(w.to))
			default:
				fmt.Fprint(out, "{}")
			}
		}))
		t.Cleanup(server.Close)
		w.Migrator = migrator.New(kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL}), w.virt, migrator.Options{})
		w.wantResult(w.follow(name), want, "")
	}
}
