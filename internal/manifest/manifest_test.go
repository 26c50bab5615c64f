package manifest_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"
	corev1 "k8s.io/api/core/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
)

const (
	cleanYAML = "apiVersion: v1\nkind: Node\nmetadata:\n  name: a\n  labels: {since: 2024-01-02}\nspec: {unschedulable: true}\n" +
		"---\napiVersion: v1\nkind: Node\nmetadata:\n  name: b\n"
	bodyA = `"metadata": {"name": "a", "labels": {"since": "2024-01-02"}}, "spec": {"unschedulable": true}`
	jsonA = `{"apiVersion": "v1", "kind": "Node", ` + bodyA + `}`
	jsonB = `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "b"}, "x": ["\\", "\"x\": {", "\/"]}`
)

func utf16(t *testing.T, order unicode.Endianness, text string) string {
	t.Helper()
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return encoded
}

func TestEveryFormGivesTheSameDocuments(t *testing.T) {
	forms := map[string]string{
		"clean":           cleanYAML,
		"CRLF":            strings.ReplaceAll(cleanYAML, "\n", "\r\n"),
		"byte-order mark": "\ufeff" + cleanYAML,
		"UTF-16 LE":       utf16(t, unicode.LittleEndian, cleanYAML),
		"UTF-16 BE JSON":  utf16(t, unicode.BigEndian, jsonA+jsonB),
		"empty documents": "# caf\xe9\n---\n---\n" + cleanYAML + "---\n# the end\n",
		"old boolean":     strings.Replace(cleanYAML, "true", "yes", 1),
		"JSON stream":     "\t" + jsonA + "\n" + jsonB + "\n",
		"separated JSON":  jsonA + "\n--- # next\n" + jsonB,
		"List":            `{"apiVersion": "v1", "items": [` + jsonA + "," + jsonB + `], "kind": "List"}`,
		"typed list":      `{"apiVersion": "v1", "kind": "NodeList", "items": [{` + bodyA + `}, {"metadata": {"name": "b"}}]}`,
		"flow style":      "{kind: List, items: [" + jsonA + ", {apiVersion: v1, kind: Node, metadata: {name: b}}]}",
		"anchors": "kind: List\nitems:\n- &a " + jsonA + "\n" +
			"- metadata: {name: b}\n  <<: [{spec: {}}, *a]\n",
	}
	want := []string{"f: Node a (v1) map[since:2024-01-02] true", "f: Node b (v1) map[] false"}
	for name, text := range forms {
		t.Run(name, func(t *testing.T) {
			documents, err := manifest.Parse("f", []byte(text))
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, d := range documents {
				var node corev1.Node
				if err := d.Decode(&node); err != nil {
					t.Fatal(err)
				}
				got = append(got, fmt.Sprint(d, " (", d.APIVersion, ") ", node.Labels, " ", node.Spec.Unschedulable))
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func aliasBomb() string {
	text := "a0: &a0 x\n"
	for i := range 20 {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	return text
}

func TestRefusals(t *testing.T) {
	var wide strings.Builder
	for i := range 9000 {
		fmt.Fprintf(&wide, "k%d: 1,", i)
	}
	deep := strings.Repeat("[", 300) + strings.Repeat("]", 300)
	for name, tc := range map[string]struct{ text, want string }{
		"empty":                   {"", "the file is empty"},
		"only comments":           {"# nothing\n---\n", "the file is empty"},
		"duplicate YAML key":      {"kind: A\n---\nspec:\n  mode: a\n  mode: b\n", `line 5: duplicate key "mode"`},
		"duplicate JSON key":      {"{}\n{\"spec\": {\n\"mode\": {\"mode\": 1},\n\"mode\": 2}}", `line 4: duplicate key "mode"`},
		"YAML syntax":             {"a: b\n\tc: d\n", "line 2"},
		"JSON syntax":             {"{\"a\": 1,\n\"b\": 2,\n}", "line 2: invalid character ','"},
		"cut JSON":                {"{\"a\": 1,\n\"b\": \"x\\", "line 2: "},
		"cut list":                {"apiVersion: v1\nitems:\n- kind: Node\n", "was the file cut short?"},
		"a table":                 {"NAME STATUS\nhost-1 Ready\n", "the document at line 1: want an object"},
		"null item":               {"kind: List\nitems: [null]\n", "items[0] of the document at line 1: want an object"},
		"numeric name":            {"kind: Node\nmetadata: {name: 7}\n", "metadata.name: want a string, got number"},
		"template":                {"name: {{ .Values.name }}\n", "line 1: a key must be a string"},
		"merged scalar":           {"a: {<<: 1}\n", "line 1: yaml: map merge requires map"},
		"deep YAML":               {"a: " + deep, "nesting is over the limit"},
		"deep JSON":               {`{"a": ` + deep + "}", "nesting is over the limit"},
		"alias loop":              {"a: &a [*a]\n", "nesting is over the limit"},
		"alias of a long string":  {"a: &a " + strings.Repeat("x", 1<<20) + "\nb: [" + strings.Repeat("*a,", 20) + "]", "aliases expand past the limit"},
		"alias of a wide mapping": {"a: &a {" + wide.String() + "}\nb: [*a, *a, *a, *a]", "aliases expand past the limit"},
		"wide mapping":            {strings.Repeat("a: 1\n", 10_001), "over the limit of 10000 keys"},
		"JSON cut between values": {"{\"a\": [1,\n2", "line 2: unexpected EOF"},
		"alias bomb":              {aliasBomb(), "aliases expand past the limit"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := manifest.Parse("f.yaml", []byte(tc.text))
			if err == nil || !strings.HasPrefix(err.Error(), "f.yaml: ") || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want the file's name and %q", err, tc.want)
			}
		})
	}
}

func TestAnEmptyListHasNoDocuments(t *testing.T) {
	documents, err := manifest.Parse("f", []byte("apiVersion: v1\nitems: []\nkind: List\n"))
	if len(documents) != 0 || err != nil {
		t.Errorf("got %v, %v", documents, err)
	}
}

func TestDecodeErrorsNameTheField(t *testing.T) {
	for spec, want := range map[string]string{
		"{containers: [{}, {resources: {requests: {cpu: lots}}}]}": "spec.containers[1].resources.requests.cpu: quantities must match",
		"{containers: {name: a}}":                                  "spec.containers: want a list, got object",
		"{nodeName: [a]}":                                          "spec.nodeName: want a string, got array",
		"{priority: 99999999999}":                                  "spec.priority: want a number (int32), got number 99999999999",
		"{nodename: a}":                                            `unknown field "spec.nodename"`,
	} {
		documents, err := manifest.Parse("f", []byte("kind: Pod\nmetadata: {namespace: shop, name: web}\nspec: "+spec))
		if err != nil {
			t.Fatal(err)
		}
		want = "f: Pod shop/web: " + want
		if err := documents[0].DecodeStrict(&corev1.Pod{}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{cleanYAML, jsonA + jsonB, "a: &a {b: 1}\nc: {<<: *a}\n"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := manifest.Parse("f", data); err != nil && !strings.HasPrefix(err.Error(), "f: ") {
			t.Errorf("the error does not name the file: %v", err)
		}
	})
}

func TestPastingSlipsAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"```yaml\nkind: Pod\n```":      "line 1 is a Markdown fence",
		"metadata:\n\tname: a":         "line 2 is indented with a tab",
		"kind:\u00a0Pod\nmetadata: {}": "line 1 has a no-break space",
	} {
		if _, err := manifest.Parse("f", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func parseOne(t *testing.T, text string) manifest.Document {
	t.Helper()
	documents, err := manifest.Parse("f", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return documents[0]
}

func TestYAMLValues(t *testing.T) {
	for text, want := range map[string]string{
		"{on: off, 010: 010, 1.0: 'no', ~: ~}":           `{"010":8,"1.0":"no","on":false,"~":null}`,
		"{a: 2024-01-02, b: !!str yes, c: 1e3}":          `{"a":"2024-01-02","b":"yes","c":1000}`,
		"{a: &x yes, *x : 1}":                            `{"a":true,"yes":1}`,
		"{a: &a {b: 1, c: 1}, d: {b: null, <<: *a}}":     `{"a":{"b":1,"c":1},"d":{"b":null,"c":1}}`,
		"{a: &a [{b: 1}, {b: 2}], c: {<<: *a}, '<<': 1}": `{"\u003c\u003c":1,"a":[{"b":1},{"b":2}],"c":{"b":1}}`,
	} {
		if got := string(parseOne(t, text).JSON); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestAbsurdNumbersAreRefusedOnlyWhereANumberIsWanted(t *testing.T) {
	const pod = `{"kind": "Pod", "metadata": {"name": "p", "labels": {%q: %[1]q}}, "spec": {"overhead": {"cpu": %s}}}`
	for _, number := range []string{"1e-999999999", "1e999999999", "-1.5E+0004294967295", "1" + strings.Repeat("0", 100)} {
		for _, start := range []string{"", "# YAML\n"} {
			for _, value := range []string{number, `"` + number + `"`, `" ` + number + ` "`} {
				d := parseOne(t, start+fmt.Sprintf(pod, number, value))
				for _, err := range []error{d.Decode(&corev1.Pod{}), d.DecodeStrict(&corev1.Pod{})} {
					if err == nil || !strings.Contains(err.Error(), "spec.overhead.cpu: the number is over the limit") {
						t.Errorf("%s%s: got %v", start, value, err)
					}
				}
			}
			var got corev1.Pod
			err := parseOne(t, start+fmt.Sprintf(pod, number, "1e3")).Decode(&got)
			if err != nil || got.Labels[number] != number || got.Spec.Overhead.Cpu().Value() != 1000 {
				t.Errorf("%s as a label: got %v, %v", number, got.Labels, err)
			}
		}
	}
}

func TestCausesLeaveOutTheDocument(t *testing.T) {
	var into struct{}
	causes := manifest.Causes(parseOne(t, "{a: 1, b: 2}").DecodeStrict(&into))
	if got, want := fmt.Sprint(causes), `[unknown field "a" unknown field "b"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
