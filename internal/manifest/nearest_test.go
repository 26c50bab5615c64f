package manifest_test

import (
	"testing"

	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
)

func TestNearest(t *testing.T) {
	valid := []string{"mode", "node", "cpu", "evictionLimits", "profiles", "profileCustomizations"}
	for word, want := range map[string]string{
		"mdoe": "mode", "CPU": "cpu", "profile": "profiles", "limits": "evictionLimits", "node": "node",
		"profile_customisations": "profileCustomizations", "colour": "", "x": "", "": "",
	} {
		if got := manifest.Nearest(word, valid); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}

func TestDecodeStrictNamesTheNearestKey(t *testing.T) {
	type Named struct {
		Name string `json:"name"`
	}
	type item struct {
		Named  `json:",inline"`
		Weight int `json:"weight,omitempty"`
	}
	var into struct {
		Spec *struct {
			Items  []item          `json:"items"`
			ByName map[string]item `json:"byName"`
		} `json:"spec"`
	}
	for text, want := range map[string]string{
		`sepc: {}`:                          `"sepc"; did you mean "spec"?`,
		`spec: {items: [{}, {naem: a}]}`:    `"spec.items[1].naem"; did you mean "name"?`,
		`spec: {byName: {a: {wieght: 1}}}`:  `"spec.byName.a.wieght"; did you mean "weight"?`,
		`spec: {items: [{colour.of: red}]}`: `"spec.items[0].colour.of"; want one of name, weight`,
	} {
		documents, err := manifest.Parse("f.yaml", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		want = "f.yaml: the document at line 1: unknown field " + want
		if err := documents[0].DecodeStrict(&into); err == nil || err.Error() != want {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}
