package config

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/virt-rebalancer/virt-rebalancer/internal/api"
)

// structural holds what only a CRD's schema has.
type structural struct {
	Format      string    `json:"format,omitempty"`
	MaxItems    int       `json:"maxItems,omitempty"`
	MaxLength   int       `json:"maxLength,omitempty"`
	IntOrString bool      `json:"x-kubernetes-int-or-string,omitempty"`
	ListType    string    `json:"x-kubernetes-list-type,omitempty"`
	ListKeys    []string  `json:"x-kubernetes-list-map-keys,omitempty"`
	Rules       []celRule `json:"x-kubernetes-validations,omitempty"`
}

type celRule struct {
	Rule    string `json:"rule"`
	Message string `json:"message"`
}

type column struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Path     string `json:"jsonPath"`
	Priority int    `json:"priority,omitempty"`
}

// makeStructural rewrites what a CRD may not have. The API server refuses unknown keys without being told to.
func (c keyComments) makeStructural(s *jsonSchema) {
	if s.Ref != "" {
		scope := c.sectionSchema(scopeSection)
		scope.Description = s.Description
		*s = *scope
	}
	if s.AnyOf != nil {
		number, word := s.AnyOf[0], s.AnyOf[1].Enum[0]
		s.AnyOf, s.IntOrString, s.Minimum, s.Maximum, s.Pattern = nil, true, number.Minimum, number.Maximum, "^"+word+"$"
		s.Description += " A number, or " + word + "."
	}
	if values, isMap := s.Others.(*jsonSchema); isMap {
		c.makeStructural(values)
	} else {
		s.Others = nil
	}
	if s.Items != nil {
		c.makeStructural(s.Items)
	}
	for _, property := range s.Properties {
		c.makeStructural(property)
	}
}

// apiSchema describes a type that the controller writes.
func (c keyComments) apiSchema(t reflect.Type) *jsonSchema {
	switch reflect.Zero(t).Interface().(type) {
	case metav1.Time:
		return &jsonSchema{Type: "string", structural: structural{Format: "date-time"}}
	case metav1.ObjectMeta:
		return &jsonSchema{Type: "object"}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return c.apiSchema(t.Elem())
	case reflect.Slice:
		return &jsonSchema{Type: "array", Items: c.apiSchema(t.Elem())}
	case reflect.Struct:
		return c.apiObject(t)
	case reflect.Int, reflect.Int32, reflect.Int64:
		return &jsonSchema{Type: "integer"}
	case reflect.Float64:
		return &jsonSchema{Type: "number"}
	default:
		return c.schema(t, "")
	}
}

func (c keyComments) apiObject(t reflect.Type) *jsonSchema {
	s := &jsonSchema{Type: "object", Properties: map[string]*jsonSchema{}}
	for field := range t.Fields() {
		key, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case key == "-":
		case field.Anonymous && key == "":
			for name, property := range c.apiObject(field.Type).Properties {
				s.Properties[name] = property
			}
		default:
			s.Properties[key] = c.apiSchema(field.Type)
			s.Properties[key].Description = c.of(t, field)
			if options == "" && key != "metadata" {
				s.Required = append(s.Required, key)
			}
		}
	}
	slices.Sort(s.Required)
	return s
}

func (c keyComments) policyCRDSchema() *jsonSchema {
	s := c.sectionSchema(reflect.TypeFor[rebalancePolicy]())
	c.makeStructural(s)
	s.Description = "How virt-rebalancer balances the cluster. It has the keys of a policy file, and switches the controller on."
	s.Rules = []celRule{{"self.metadata.name == '" + api.PolicyName + "'", "a cluster has one RebalancePolicy, and its metadata.name must be " + api.PolicyName}}
	status := c.apiSchema(reflect.TypeFor[api.PolicyStatus]())
	status.Description = "What the controller is doing."
	status.Properties["conditions"].structural = structural{ListType: "map", ListKeys: []string{"type"}}
	s.Properties["metadata"], s.Properties["status"] = &jsonSchema{Type: "object"}, status
	return s
}

func (c keyComments) planCRDSchema() *jsonSchema {
	// The API server accepts a rule only if bounds like these keep its cost low.
	const longestNamespace, longestName = 63, 253
	s := c.apiSchema(reflect.TypeFor[api.RebalancePlan]())
	s.Description = "Moves that virt-rebalancer's controller recommends, and makes once they are approved."
	moves, approved := s.Properties["moves"], s.Properties["spec"].Properties["approvedMoves"]
	moves.MaxItems, approved.MaxItems, approved.Items.MaxLength = api.MostMoves, api.MostMoves, longestNamespace+1+longestName
	moves.Items.Properties["namespace"].MaxLength, moves.Items.Properties["name"].MaxLength = longestNamespace, longestName
	moves.Rules = []celRule{{"self == oldSelf", "the moves cannot be changed; to approve only some, list them in spec.approvedMoves"}}
	s.Rules = []celRule{{
		"!has(self.spec.approvedMoves) || self.spec.approvedMoves.all(a, self.moves.exists(m, m.__namespace__ + '/' + m.name == a))",
		"spec.approvedMoves may only name moves of this plan, each as NAMESPACE/NAME",
	}, {
		"!has(oldSelf.status) || !has(oldSelf.status.phase) || !(oldSelf.status.phase in ['" + string(api.Finished) + "', '" + string(api.Replaced) + "']) || self.spec == oldSelf.spec",
		"this plan is finished or replaced, and can no longer be approved; 'virt-rebalancer status' shows the current one",
	}, {
		// A new object has no status, so the right to create a plan is not the right to approve one.
		"has(self.status) || !(has(self.spec.approvedMoves) || has(self.spec.approved) && self.spec.approved)",
		"a plan can be approved only once the controller has given it a status",
	}}
	return s
}

func crdOf(t *testing.T, kind, plural string, schema *jsonSchema, columns ...column) string {
	t.Helper()
	type object = map[string]any
	data, err := json.Marshal(object{
		"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
		"metadata": object{
			"name":        plural + "." + api.GroupVersion.Group,
			"labels":      object{"app.kubernetes.io/name": "virt-rebalancer"},
			"annotations": object{"helm.sh/resource-policy": "keep"},
		},
		"spec": object{
			"group": api.GroupVersion.Group, "scope": "Cluster",
			"names": object{"kind": kind, "listKind": kind + "List", "plural": plural, "singular": strings.ToLower(kind)},
			"versions": []object{{
				"name": api.GroupVersion.Version, "served": true, "storage": true, "subresources": object{"status": object{}},
				"additionalPrinterColumns": append(columns, column{"Age", "date", ".metadata.creationTimestamp", 0}),
				"schema":                   object{"openAPIV3Schema": schema},
			}},
		},
	})
	if err == nil {
		data, err = yaml.JSONToYAML(data)
	}
	if err != nil {
		t.Fatal(err)
	}
	return "# Generated by \"make docs\". Do not edit.\n" + string(data)
}

func TestCRDSchemasAreUpToDate(t *testing.T) {
	comments := parseKeyComments(t)
	comments.parse(t, "../api/api.go")
	comments.parse(t, "../move/move.go")
	checkWritten(t, "../../deploy/chart/files/rebalancepolicies.yaml", func(string) string {
		return crdOf(t, rebalancePolicyKind, api.Policies.Resource, comments.policyCRDSchema(),
			column{"Mode", "string", ".status.mode", 0},
			column{"State", "string", ".status.state", 0},
			column{"Valid", "string", `.status.conditions[?(@.type=="` + api.ConfigValid + `")].status`, 0},
			column{"Hot hosts", "integer", ".status.hotHosts", 0},
			column{"Moving", "integer", ".status.movesUnderWay", 0},
			column{"Last cycle", "date", ".status.lastCycleTime", 0},
			column{"Recommendation", "string", ".status.recommendation", 1})
	})
	checkWritten(t, "../../deploy/chart/files/rebalanceplans.yaml", func(string) string {
		return crdOf(t, "RebalancePlan", api.Plans.Resource, comments.planCRDSchema(),
			column{"Phase", "string", ".status.phase", 0},
			column{"Done", "string", ".status.progress", 0},
			column{"Since", "date", ".status.since", 0},
			column{"Message", "string", ".status.message", 1})
	})
}
