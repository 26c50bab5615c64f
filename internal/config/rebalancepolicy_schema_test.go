package config

import (
	"encoding/json"
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

var update = flag.Bool("update", false, "rewrite the JSON Schema, the CRDs and the manual's tables of keys")

func checkWritten(t *testing.T, path string, rewrite func(old string) string) {
	t.Helper()
	old, err := os.ReadFile(path)
	if err != nil && !*update {
		t.Fatal(err)
	}
	want := rewrite(string(old))
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want, string(old)); diff != "" {
		t.Errorf("%s is out of date; run go test ./internal/config -update (-want +got):\n%s", path, diff)
	}
}

// keyComments holds the comments of rebalancePolicy's fields, by "type.Field".
type keyComments map[string]string

func parseKeyComments(t *testing.T) keyComments {
	t.Helper()
	comments := keyComments{}
	comments.parse(t, "rebalancepolicy_keys.go")
	for name, comment := range comments {
		if comment == "" {
			t.Errorf("%s has no comment", name)
		}
	}
	return comments
}

func (c keyComments) parse(t *testing.T, path string) {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
	if err != nil {
		t.Fatal(err)
	}
	var owner string
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.TypeSpec); ok {
			owner = spec.Name.Name
		}
		if field, ok := node.(*ast.Field); ok && field.Tag != nil && len(field.Names) > 0 {
			c[owner+"."+field.Names[0].Name] = strings.Join(strings.Fields(field.Doc.Text()), " ")
		}
	}
}

func (c keyComments) of(section reflect.Type, field reflect.StructField) string {
	if embedded := field.Index[:len(field.Index)-1]; len(embedded) > 0 {
		section = section.FieldByIndex(embedded).Type
	}
	return c[section.Name()+"."+field.Name]
}

type jsonSchema struct {
	Dialect     string                 `json:"$schema,omitempty"`
	Title       string                 `json:"title,omitempty"`
	Description string                 `json:"description,omitempty"`
	Type        string                 `json:"type,omitempty"`
	Enum        []string               `json:"enum,omitempty"`
	Pattern     string                 `json:"pattern,omitempty"`
	Minimum     json.Number            `json:"minimum,omitempty"`
	Maximum     json.Number            `json:"maximum,omitempty"`
	Ref         string                 `json:"$ref,omitempty"`
	AnyOf       []*jsonSchema          `json:"anyOf,omitempty"`
	Items       *jsonSchema            `json:"items,omitempty"`
	Required    []string               `json:"required,omitempty"`
	Properties  map[string]*jsonSchema `json:"properties,omitempty"`
	// Others is false, or the schema of a map's values.
	Others      any                    `json:"additionalProperties,omitempty"`
	Definitions map[string]*jsonSchema `json:"$defs,omitempty"`
	structural
}

var scopeSection = reflect.TypeFor[scopeKeys]()

func (c keyComments) sectionSchema(t reflect.Type) *jsonSchema {
	s := &jsonSchema{Type: "object", Properties: map[string]*jsonSchema{}, Others: false}
	for key, field := range keysOf(t) {
		s.Properties[key] = c.schema(field.Type, field.Tag)
		s.Properties[key].Description = c.of(t, field)
		if field.Tag.Get("required") != "" {
			s.Required = append(s.Required, key)
		}
	}
	return s
}

func (c keyComments) schema(t reflect.Type, tag reflect.StructTag) *jsonSchema {
	switch reflect.Zero(t).Interface().(type) {
	case scopeKeys:
		return &jsonSchema{Ref: "#/$defs/scope"}
	case json.RawMessage:
		return &jsonSchema{Type: "object"}
	case bool, opposite:
		return &jsonSchema{Type: "boolean"}
	case percent:
		least, most := percentRange(tag)
		return &jsonSchema{Type: "number", Minimum: json.Number(least), Maximum: json.Number(most)}
	case int32:
		return &jsonSchema{Type: "integer", Minimum: json.Number(tag.Get("min")), Maximum: json.Number(tag.Get("max"))}
	case intstr.IntOrString:
		return &jsonSchema{AnyOf: []*jsonSchema{c.schema(reflect.TypeFor[int32](), tag), {Enum: []string{tag.Get("nil")}}}}
	case duration:
		return &jsonSchema{Type: "string", Pattern: `^(0|([0-9.]+(ns|us|µs|ms|s|m|h))+)$`}
	case byteCount:
		return &jsonSchema{Type: "string", Pattern: byteCountForm.String()}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return c.schema(t.Elem(), tag)
	case reflect.Struct:
		return c.sectionSchema(t)
	case reflect.Slice:
		return &jsonSchema{Type: "array", Items: c.schema(t.Elem(), "")}
	case reflect.Map:
		return &jsonSchema{Type: "object", Others: c.schema(t.Elem(), "")}
	case reflect.String:
		return &jsonSchema{Type: "string", Enum: strings.FieldsFunc(tag.Get("enum"), func(r rune) bool { return r == ',' })}
	default:
		panic("no schema for " + t.String())
	}
}

func TestSchemaIsUpToDate(t *testing.T) {
	comments := parseKeyComments(t)
	s := comments.sectionSchema(reflect.TypeFor[rebalancePolicy]())
	s.Dialect, s.Title = "https://json-schema.org/draft/2020-12/schema", rebalancePolicyKind
	s.Definitions = map[string]*jsonSchema{"scope": comments.sectionSchema(scopeSection)}
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	checkWritten(t, "../../docs/rebalancepolicy.schema.json", func(string) string { return string(data) + "\n" })
}

// rows lists the keys of a section, and those under them, with their defaults.
func (c keyComments) rows(prefix string, section reflect.Type, unset reflect.Value) (rows string) {
	shown := reflect.New(section).Elem()
	showSection(unset, unset, shown)
	for key, field := range keysOf(section) {
		inner, path, value := field.Type, prefix+key, unset.FieldByName(field.Name)
		for inner.Kind() == reflect.Pointer || inner.Kind() == reflect.Slice {
			inner = inner.Elem()
		}
		switch {
		case inner == scopeSection:
		case isSection(inner):
			rows += fmt.Sprintf("| **`%s`** | | %s |\n", path, c.of(section, field))
			if value.Kind() == reflect.Slice {
				path += "[]"
			}
			if value.Kind() != reflect.Struct {
				value = newEntry(value.Type().Elem())
			}
			rows += c.rows(path+".", inner, value)
		default:
			text := c.of(section, field)
			if words := field.Tag.Get("enum"); words != "" {
				text += " Values: `" + strings.ReplaceAll(words, ",", "`, `") + "`."
			}
			rows += fmt.Sprintf("| `%s` | %s | %s |\n", path, defaultOf(field, shown.FieldByIndex(field.Index)), text)
		}
	}
	return rows
}

func defaultOf(field reflect.StructField, shown reflect.Value) string {
	switch {
	case field.Tag.Get("required") != "":
		return "required"
	case field.Type == reflect.TypeFor[*opposite]() || field.Name == "Enabled":
		return "true"
	case shown.IsZero():
		return field.Tag.Get("nil")
	}
	data, _ := json.Marshal(shown.Interface()) // a word or a number
	return strings.Trim(string(data), `"`)
}

func TestManualIsUpToDate(t *testing.T) {
	comments := parseKeyComments(t)
	scope := newEntry(reflect.TypeFor[policy.Taints]()).FieldByName("Scope")
	checkWritten(t, "../../docs/policy-reference.md", func(manual string) string {
		for heading, rows := range map[string]string{
			"Key":            comments.rows("", reflect.TypeFor[rebalancePolicy](), reflect.ValueOf(policy.Base())),
			"Key of a scope": comments.rows("", scopeSection, scope),
		} {
			head := "| " + heading + " | Default | Meaning |\n"
			table := regexp.MustCompile(regexp.QuoteMeta(head) + `(\|.*\n)*`)
			if !table.MatchString(manual) {
				t.Errorf("the manual has no table %q", head)
			}
			manual = table.ReplaceAllLiteralString(manual, head+"|---|---|---|\n"+rows)
		}
		return manual
	})
}
