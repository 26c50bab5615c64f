package config

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/virt-rebalancer/virt-rebalancer/internal/policy"
)

// View returns p as a RebalancePolicy in JSON, which Read turns into p again, but for the secrets
// that PrometheusAccess.Masked hides.
// It leaves out only what is off, empty or zero both in p and by default.
func View(p policy.Policy) ([]byte, error) {
	var file rebalancePolicy
	p.Prometheus, _ = p.Prometheus.Masked()
	showSection(reflect.ValueOf(p), reflect.ValueOf(policy.Base()), reflect.ValueOf(&file).Elem())
	file.APIVersion, file.Kind, file.Base = rebalancePolicyVersion, rebalancePolicyKind, new(emptyBase)
	if file.Goals == nil {
		file.Goals = &goalsKeys{} // so that it stands for the goals of a policy that it is merged into
	}
	data, err := json.Marshal(file)
	if err != nil {
		return nil, fmt.Errorf("write the policy: %w", err)
	}
	return data, nil
}

// showSection fills the keys of a section, where unset is what a file without them would mean.
func showSection(from, unset, into reflect.Value) {
	for _, field := range keysOf(into.Type()) {
		if field.Tag.Get("policy") == "-" {
			continue
		}
		value, otherwise := from.FieldByName(field.Name), unset.FieldByName(field.Name)
		if isNothing(value) && isNothing(otherwise) && field.Tag.Get("required") == "" {
			continue
		}
		key := into.FieldByIndex(field.Index)
		if key.Kind() == reflect.Pointer {
			key.Set(reflect.New(key.Type().Elem()))
		}
		show(field.Tag, value, otherwise, reflect.Indirect(key))
	}
}

func isNothing(value reflect.Value) bool {
	if s, ok := value.Interface().(labels.Selector); ok {
		return s.Empty()
	}
	if value.Kind() == reflect.Struct {
		for _, field := range value.Fields() {
			if !isNothing(field) {
				return false
			}
		}
		return true
	}
	return value.IsZero() || (value.Kind() == reflect.Slice || value.Kind() == reflect.Map) && value.Len() == 0
}

func show(tag reflect.StructTag, from, unset, into reflect.Value) {
	switch {
	case isSection(into.Type()):
		if from.Kind() == reflect.Pointer {
			from, unset = from.Elem(), newEntry(from.Type().Elem())
		}
		showSection(from, unset, into)
	case into.Kind() == reflect.Slice:
		into.Set(reflect.MakeSlice(into.Type(), from.Len(), from.Len()))
		for i := range from.Len() {
			show("", from.Index(i), newEntry(from.Type().Elem()), into.Index(i))
		}
	case into.Kind() == reflect.Map:
		into.Set(reflect.MakeMap(into.Type()))
		for name, value := range from.Seq2() {
			entry := reflect.New(into.Type().Elem()).Elem()
			show("", value, newEntry(value.Type()), entry)
			into.SetMapIndex(name, entry)
		}
	default:
		assign(into, spellingOf(reflect.Indirect(from), into.Interface(), tag))
	}
}

// spellingOf is the reverse of meaningOf: it returns a value of Policy in the file's form, which like has.
func spellingOf(from reflect.Value, like any, tag reflect.StructTag) any {
	switch like.(type) {
	case percent:
		return percentOf(from.Float())
	case intstr.IntOrString:
		if !from.IsValid() {
			return intstr.FromString(tag.Get("nil"))
		}
		return intstr.FromInt32(int32(min(from.Int(), math.MaxInt32)))
	case int32:
		return min(from.Int(), math.MaxInt32)
	case duration:
		return durationOf(time.Duration(from.Int()))
	case byteCount:
		return byteCountOf(from.Float())
	case selector:
		return from.Interface().(labels.Selector).String()
	case opposite:
		return !from.Bool()
	default:
		return from.Interface()
	}
}
