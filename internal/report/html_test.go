package report

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/virt-rebalancer/virt-rebalancer/internal/capacity"
	"github.com/virt-rebalancer/virt-rebalancer/internal/move"
	"github.com/virt-rebalancer/virt-rebalancer/internal/plan"
	"github.com/virt-rebalancer/virt-rebalancer/internal/replay"
	"github.com/virt-rebalancer/virt-rebalancer/metrics/threshold"
)

const kubeVirtSays = "cannot migrate VMI: PVC root is not shared, live migration requires that all PVCs must be shared"

// pagePlan has a hot host, a pool, a move and a blocked VM for every six hosts. Every text from the cluster ends in mark.
func pagePlan(hosts int, mark string) *plan.Plan {
	p := &plan.Plan{Created: time.Date(2026, 3, 1, 9, 0, 0, 0, time.UTC), Warnings: []string{"the load of host-5 is unknown" + mark}}
	host := func(i int) string { return fmt.Sprintf("host-%d%s", i%hosts, mark) }
	for i := range hosts {
		load := 0.2 + float64(i*37%45)/100
		n := plan.Node{
			Name: host(i), Group: "all" + mark, Class: threshold.Middle, ClassAfter: threshold.Middle,
			LoadBefore: load, LoadAfter: load + 0.04, Thresholds: &threshold.Band{Low: 0.2, High: 0.7},
		}
		if i == 5 {
			n.Class, n.ClassAfter, n.Thresholds = threshold.Unknown, threshold.Unknown, nil
		}
		if i%6 == 0 {
			n.Class, n.LoadBefore, n.LoadAfter = threshold.Hot, load/2+0.65, load/2+0.35
			space := fmt.Sprintf("clusters-%d%s", i, mark)
			p.Pools = append(p.Pools, plan.Pool{
				Namespace: space, Name: "workers" + mark,
				Before: map[string]int{host(i): 3, host(i + 1): 1}, After: map[string]int{host(i): 2, host(i + 1): 1, host(i + 2): 1},
			})
			p.Moves = append(p.Moves, move.Move{
				Action: move.Migrate, Namespace: space, Name: "workers-x7k2p" + mark, From: host(i), To: host(i + 2),
				Goal: "Load", Wave: 1 + i/30, Reason: "the host is hot" + mark,
			})
			p.Blocked = append(p.Blocked, move.Blocked{
				Namespace: space, Name: "db" + mark, Node: host(i), Goal: "Load", Problem: "the host is hot" + mark, Reason: "NotMigratable", Detail: kubeVirtSays + mark,
			})
			p.Taints = append(p.Taints, plan.TaintChange{Node: host(i), Add: []string{"example.io/overutilized"}})
		}
		p.Nodes = append(p.Nodes, n)
	}
	return p
}

func webPages(t *testing.T, hosts int, mark string) map[string]string {
	t.Helper()
	p := pagePlan(hosts, mark)
	found := &capacity.Report{Warnings: p.Warnings, Spare: []string{p.Nodes[1].Name}}
	for _, n := range p.Nodes {
		found.Hosts = append(found.Hosts, capacity.Loss{
			Name: n.Name, VMs: 8, Stranded: make([]capacity.StrandedVM, int(3*n.LoadBefore)),
			Clusters: []capacity.Exposure{{Cluster: "blue" + mark, Workers: capacity.Share{Lost: 1, Of: 3}}},
		})
	}
	run := replay.Run{Policy: "calm" + mark, Series: replay.Series{Step: time.Hour, Hottest: []float64{1, 0}, Mean: []float64{0.5, 0}}}
	pages := map[string]string{}
	for name, result := range map[string]Printable{
		"plan": OfPlan(p, Preview), "capacity": OfCapacity(found),
		"simulation": OfComparison(&replay.Comparison{Hosts: hosts, Runs: []replay.Run{run}, Warnings: p.Warnings}),
	} {
		var out strings.Builder
		if err := new(HTML).Write(&out, result, true); err != nil {
			t.Fatal(err)
		}
		pages[name] = out.String()
	}
	return pages
}

func TestPagesKeepNamesAsTextAndLoadNothing(t *testing.T) {
	tags := regexp.MustCompile(`<[^>]*>`)
	outside := regexp.MustCompile(`(?i)<(script|link|img|image|iframe|object|embed|use|form|base)\b|\b(src|href)=|url\(|@import|://|ZgotmplZ|NaN`)
	for _, hosts := range []int{6, 1000} {
		tame := webPages(t, hosts, strings.Repeat("x", 60))
		for name, hostile := range webPages(t, hosts, "\"'></title></svg><script>alert(1)</script><img onerror=x>\x1b\u202e") {
			if found := outside.FindString(tame[name]); found != "" {
				t.Errorf("%s of %d hosts has %q", name, hosts, found)
			}
			if got, want := len(tags.FindAllString(hostile, -1)), len(tags.FindAllString(tame[name], -1)); got != want {
				t.Errorf("%s of %d hosts: names made %d tags of %d", name, hosts, got, want)
			}
			if strings.ContainsAny(hostile, "\x1b\u202e") || strings.Contains(hostile, `"'`) || !strings.Contains(hostile, "&lt;script&gt;alert(1)") {
				t.Errorf("%s of %d hosts does not spell a name out", name, hosts)
			}
		}
	}
}

// With PAGES_DIR set, the pages are saved there, to look at.
func TestPagesAtBothSizes(t *testing.T) {
	for hosts, wants := range map[int]map[string][]string{
		6: {
			"plan":       {"75% Hot", "45% Middle", "25% requested", "host-0 → host-2", "host-0: 3 VMs", "host-2: 1 VM", kubeVirtSays, "Nothing was changed"},
			"capacity":   {"VMs lack room in 4 of 6 cases", "8 VMs, no room for 2", "1 of 3 (33%)"},
			"simulation": {`d="M301.2 10.0L813.8 155.0"`, "2h00"},
		},
		1000: {
			"plan":     {"Before: 167 hot", "After: 0 hot", "<td>host-999</td>", "host-996 → host-998", "The 20 of 167 pools", "NotMigratable (167)"},
			"capacity": {"<td>host-999</td>", "980 more"},
		},
	} {
		for name, got := range webPages(t, hosts, "") {
			for _, want := range append(wants[name], "<svg", "</html>") {
				if !strings.Contains(got, want) {
					t.Errorf("%s of %d hosts lacks %q", name, hosts, want)
				}
			}
			if len(got) > 512<<10 {
				t.Errorf("%s of %d hosts takes %d bytes", name, hosts, len(got))
			}
			if dir := os.Getenv("PAGES_DIR"); dir != "" {
				if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s-%d.html", name, hosts)), []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
}

func TestTheLastCyclesPageIsReadOnly(t *testing.T) {
	p := pagePlan(6, "")
	for name, c := range map[string]struct {
		plan         *plan.Plan
		method, path string
		status       int
		says         string
	}{
		"a plan":     {p, http.MethodGet, "/", http.StatusOK, "1 migration in 1 wave; hot nodes 1 → 0 of 6; 1 blocked.</p>"},
		"no hosts":   {&plan.Plan{}, http.MethodGet, "/", http.StatusOK, "No moves"},
		"no plan":    {nil, http.MethodGet, "/", http.StatusServiceUnavailable, "It waits."},
		"a write":    {p, http.MethodPost, "/", http.StatusMethodNotAllowed, ""},
		"other path": {p, http.MethodGet, "/metrics", http.StatusNotFound, ""},
	} {
		got := httptest.NewRecorder()
		Handler(func() ControllerView { return ControllerView{Plan: c.plan, Doing: "It waits."} }).ServeHTTP(got, httptest.NewRequest(c.method, c.path, nil))
		if got.Code != c.status || !strings.Contains(got.Body.String(), c.says) {
			t.Errorf("%s: got %d, want %d and %q", name, got.Code, c.status, c.says)
		}
	}
}
