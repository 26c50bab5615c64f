package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
)

const (
	// maxNestedBytes bounds all that the objects of a file hold, since each text has a limit of its own on aliases.
	maxNestedBytes = 16 << 20
	// maxNestedTexts bounds YAML within a string within YAML.
	maxNestedTexts = 4
)

var (
	namesPolicyKind = regexp.MustCompile(`\bkind["']?\s*:\s*["']?(KubeDescheduler|KubeSchedulerConfiguration|(Descheduler|Rebalance)?Policy)\b`)
	namesChartKey   = regexp.MustCompile(`\b` + chartPolicyKey + `\\*["']?\s*:`)

	errNestedTooLarge = fmt.Errorf("the policies within other objects expand past the limit of %d MiB", maxNestedBytes>>20)
	errNestedTooDeep  = fmt.Errorf("text within text is over the limit of %d levels", maxNestedTexts)
)

// nested is a policy at any depth of a file, or the reason why one cannot be read.
type nested struct {
	document
	err error
	// outright is set for a document of the file, and for a policy file in a ConfigMap, which is as good as one.
	outright bool
}

// A finder looks for policies within the objects of one file. It knows no kind of wrapper: a policy
// is any object, at any depth and also in a string of YAML, that would be one as a file of its own.
type finder struct {
	found []nested
	bytes int
}

// place is a value within a document, and the way to it.
type place struct {
	document manifest.Document
	// parent is nil at the top of the file, and is the string at the top of a text.
	parent *place
	// step leads here from the parent. It is empty at the top of a document.
	step  string
	value any
	texts int
}

func top(d manifest.Document, text *place) *place {
	p := &place{document: d, parent: text}
	if text != nil {
		p.texts = text.texts + 1
	}
	decoder := json.NewDecoder(bytes.NewReader(d.JSON))
	decoder.UseNumber()
	_ = decoder.Decode(&p.value) // it has been parsed before
	return p
}

func (p *place) child(step string, value any) *place {
	return &place{document: p.document, parent: p, step: step, value: value, texts: p.texts}
}

func (p *place) field(key string) *place {
	object, _ := p.value.(map[string]any)
	if strings.ContainsAny(key, "./ ") {
		return p.child("["+key+"]", object[key])
	}
	return p.child("."+key, object[key])
}

func (p *place) path() string {
	var steps []string
	for ; p.step != ""; p = p.parent {
		steps = append(steps, p.step)
	}
	slices.Reverse(steps)
	return strings.TrimPrefix(strings.Join(steps, ""), ".")
}

func (p *place) String() string { return p.document.String() + ": " + p.path() }

// children leaves out the keys that hold no policy in force.
func (p *place) children() (children []*place) {
	switch value := p.value.(type) {
	case []any:
		for i, item := range value {
			children = append(children, p.child(fmt.Sprintf("[%d]", i), item))
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			if _, isText := value[key].(string); !passedOver(value, key) || isText && p.document.Kind == "ConfigMap" {
				children = append(children, p.field(key))
			}
		}
	}
	return children
}

// passedOver holds for copies of earlier versions, for parts of a policy, and for the values that Argo CD drops beside valuesObject.
func passedOver(object map[string]any, key string) bool {
	return key == "metadata" || key == "status" || key == "patches" || key == "postRenderers" || key == "values" && object["valuesObject"] != nil
}

// isPolicy tells a policy from a reference to one, which has a name or nothing else.
func (p *place) isPolicy() bool {
	object, _ := p.value.(map[string]any)
	apiVersion, _ := object["apiVersion"].(string)
	if apiVersion == "" {
		return object[chartPolicyKey] != nil
	}
	kind, _ := object["kind"].(string)
	return formats[schema.FromAPIVersionAndKind(apiVersion, kind).GroupKind()] != nil && object["name"] == nil && len(object) > 2
}

// search looks within a document that is no policy itself.
func (f *finder) search(d manifest.Document) {
	first := len(f.found)
	f.visit(top(d, nil))
	// Several sets of values are for several installations, and merging them would give the policy of none.
	var charts []string
	for _, n := range f.found[first:] {
		if n.err == nil && !n.outright && isChartValues(n.Document) && len(charts) < 2 {
			charts = append(charts, n.String())
		}
	}
	if len(charts) > 1 {
		f.fail(fmt.Errorf("%s: another %s is in %s, and which one holds is unknown; keep one", charts[0], chartPolicyKey, charts[1]), false)
	}
}

func (f *finder) visit(p *place) {
	text, isText := p.value.(string)
	switch {
	case f.bytes > maxNestedBytes:
	case isText && (namesPolicyKind.MatchString(text) || namesChartKey.MatchString(text)):
		f.visitText(p, text)
	case p.isPolicy():
		data, _ := json.Marshal(p.value) // it came from JSON
		if d, err := p.document.Part(p.path(), data); f.spend(p, len(data)) {
			f.add(p, d, err)
		}
	default:
		for _, child := range p.children() {
			f.visit(child)
		}
	}
}

func (f *finder) visitText(p *place, text string) {
	outright := p.texts == 0 && p.document.Kind == "ConfigMap" && p.parent.path() == "data" && namesPolicyKind.MatchString(text)
	if !f.spend(p, 0) {
		return
	}
	if p.texts == maxNestedTexts {
		f.fail(fmt.Errorf("%s: %w", p, errNestedTooDeep), false)
		return
	}
	documents, err := manifest.Parse(p.String(), []byte(text))
	if err != nil {
		f.fail(err, outright)
	}
	for _, d := range documents {
		switch read := formatOf(d); {
		case !f.spend(p, len(d.JSON)):
			return
		case read == nil:
			f.visit(top(d, p))
		case outright:
			f.found = append(f.found, nested{document: document{d, read}, outright: true})
		default:
			f.add(p, d, nil)
		}
	}
}

func (f *finder) add(p *place, d manifest.Document, err error) {
	if err = errors.Join(err, unrendered(d)); err != nil {
		f.fail(err, false)
		return
	}
	read, caveats := formatOf(d), caveatsAround(p)
	if !f.spend(p, len(strings.Join(caveats, ""))) {
		return
	}
	f.found = append(f.found, nested{document: document{d, withWarnings(read, caveats...)}})
}

func (f *finder) fail(err error, outright bool) {
	f.found = append(f.found, nested{err: err, outright: outright})
}

// spend counts the name of the place too, since every message repeats it.
func (f *finder) spend(p *place, size int) (within bool) {
	if f.bytes > maxNestedBytes {
		return false
	}
	if f.bytes += size + len(p.String()); f.bytes > maxNestedBytes {
		f.fail(p.document.Wrap(errNestedTooLarge), true)
	}
	return f.bytes <= maxNestedBytes
}
