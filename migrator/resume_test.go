package migrator_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/migrator"
)

func TestAnEvictionIsResumedByItsOwnersName(t *testing.T) {
	for name, c := range map[string]struct {
		owner, node   string
		born, elapsed time.Duration
		want          migrator.Result
	}{
		"replaced":            {owner: "web", node: "b", want: migrator.Succeeded},
		"replaced long since": {owner: "web", node: "b", elapsed: time.Hour, want: migrator.Succeeded},
		"back again":          {owner: "web", node: "a", want: migrator.Returned},
		"only a sibling":      {owner: "web", node: "b", born: -time.Minute},
		"another owner's":     {owner: "api", node: "b"},
		"never replaced":      {owner: "api", node: "b", elapsed: time.Hour, want: migrator.NotReplaced},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, migrator.Evict)
			started := w.clock.Now()
			pod := replica("web-2", c.node)
			pod.OwnerReferences[0].Name, pod.CreationTimestamp = c.owner, metav1.NewTime(started.Add(c.born))
			w.objects = append(w.objects, pod)
			w.build().clock.Step(c.elapsed)
			s, err := w.Look(t.Context(), migrator.Status{Request: w.request, OwnerName: "ReplicaSet/web", Started: started})
			if err != nil || s.Result != c.want {
				t.Errorf("got %+v and %v, want the result %q", s, err, c.want)
			}
		})
	}
}
