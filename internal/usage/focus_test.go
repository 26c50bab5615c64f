package usage_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/virt-rebalancer/virt-rebalancer/internal/fixture"
	"github.com/virt-rebalancer/virt-rebalancer/internal/usage"
)

func TestAnUnreadNodeKeepsItsReadingAndWaitsAfterAMove(t *testing.T) {
	for name, tc := range map[string]struct {
		read, settling []string
		series         *fixture.ReadingsBuilder
		a, b           float64
	}{
		"both ends":       {[]string{"a", "b"}, nil, halfBusy().VM("db", "a", 3, 2), 5, 7},
		"the source":      {[]string{"a"}, []string{"b"}, halfBusy().VM("db", "a", 3, 2), 5, 4},
		"the destination": {[]string{"b"}, []string{"a"}, halfBusy().VM("db", "b", 4, 2).For(0.5), 8, 6},
		"neither":         {[]string{}, []string{"a", "b"}, halfBusy(), 8, 4},
	} {
		t.Run(name, func(t *testing.T) {
			in := fixture.Input(fixture.Node("a"), fixture.Node("b"), db().On("b").MigratedFrom("a", 0), tc.series)
			in.Readings.Short.WorkloadsOn = tc.read
			if got := usage.Build(in).Lagging(); !slices.Equal(got, []string{"a", "b"}) {
				t.Errorf("lagging: %q", got)
			}
			s := usage.Build(in)
			if got := coresIn(s, usage.Short); got["a"] != tc.a || got["b"] != tc.b {
				t.Errorf("cores: %v, want %v on a and %v on b", got, tc.a, tc.b)
			}
			var settling []string
			for _, n := range s.Nodes {
				if s.LoadOn(n).Settling {
					settling = append(settling, n.Name)
				}
			}
			if diff := cmp.Diff(tc.settling, settling); diff != "" || len(s.Warnings) > 0 {
				t.Errorf("warnings %q, settling (-want +got):\n%s", s.Warnings, diff)
			}
		})
	}
}
