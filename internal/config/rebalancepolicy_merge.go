package config

import (
	"cmp"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// keysOf returns the fields of a part of rebalancePolicy by their keys in the file.
func keysOf(t reflect.Type) iter.Seq2[string, reflect.StructField] {
	return func(yield func(string, reflect.StructField) bool) {
		for _, field := range reflect.VisibleFields(t) {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && !yield(key, field) {
				return
			}
		}
	}
}

// isSection tells an object with keys of its own from a single value.
func isSection(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t != reflect.TypeFor[intstr.IntOrString]()
}

// An overlay lays what a RebalancePolicy sets over a Policy.
type overlay struct{ findings }

// merge sets a part of Policy from the key at path.
func (o *overlay) merge(path string, tag reflect.StructTag, from, into reflect.Value) {
	switch from = reflect.Indirect(from); {
	case isSection(from.Type()):
		o.mergeSection(path, tag, from, into)
	case from.Kind() == reflect.Slice:
		o.mergeList(path, tag, from, into)
	case from.Kind() == reflect.Map:
		o.mergeMap(path, from, into)
	default:
		o.mergeValue(path, tag, from, into)
	}
}

func (o *overlay) mergeValue(path string, tag reflect.StructTag, from, into reflect.Value) {
	value, err := meaningOf(from, tag)
	if err != nil {
		o.refuse(path, "%v", err)
		return
	}
	if word, ok := value.(string); ok && tag.Get("enum") != "" {
		choices := map[string]bool{}
		for choice := range strings.SplitSeq(tag.Get("enum"), ",") {
			choices[choice] = true
		}
		choose(&o.findings, path, word, choices)
	}
	// A DeschedulerPolicy may have such names, so its view has to load.
	if name, ok := value.(namespacePattern); ok && string(name) != strings.ToLower(string(name)) {
		o.warn(path, fmt.Sprintf("%q matches no namespace, as their names are in lower case", name))
	}
	assign(into, value)
}

func (o *overlay) mergeSection(path string, tag reflect.StructTag, from, into reflect.Value) {
	if goal, ok := from.Interface().(interface{ switchedOff() bool }); ok && goal.switchedOff() {
		defer into.SetZero() // its other keys are still checked
	}
	if tag.Get("merge") == "replace" {
		into.SetZero()
	}
	if into.Kind() == reflect.Pointer && into.IsNil() {
		into.Set(newEntry(into.Type().Elem()).Addr())
	}
	for key, field := range keysOf(from.Type()) {
		at, value := strings.TrimPrefix(path+"."+key, "."), from.FieldByIndex(field.Index)
		switch {
		case field.Tag.Get("policy") == "-":
		case field.Tag.Get("required") != "" && isBlank(value):
			o.refuse(at, "is required")
		case !value.IsNil():
			o.merge(at, field.Tag, value, reflect.Indirect(into).FieldByName(field.Name))
		}
	}
}

func isBlank(value reflect.Value) bool {
	value = reflect.Indirect(value)
	return !value.IsValid() || (value.Kind() == reflect.String || value.Kind() == reflect.Slice) && value.Len() == 0
}

func (o *overlay) mergeList(path string, tag reflect.StructTag, from, into reflect.Value) {
	adds := tag.Get("merge") == "add"
	if !adds {
		into.SetZero()
	}
	for i := range from.Len() {
		at, entry := fmt.Sprintf("%s[%d]", path, i), newEntry(into.Type().Elem())
		if isBlank(from.Index(i)) {
			o.refuse(at, "is empty")
		}
		o.merge(at, "", from.Index(i), entry)
		if !adds || !slices.Contains(into.Interface().([]string), entry.String()) {
			into.Set(reflect.Append(into, entry))
		}
	}
}

func (o *overlay) mergeMap(path string, from, into reflect.Value) {
	into.Set(reflect.MakeMap(into.Type()))
	names := from.MapKeys()
	slices.SortFunc(names, func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) })
	for _, name := range names {
		entry := newEntry(into.Type().Elem())
		o.merge(path+"."+name.String(), "", from.MapIndex(name), entry)
		into.SetMapIndex(name, entry)
	}
}

// meaningOf checks a single value of the file, and returns it in Policy's form.
func meaningOf(from reflect.Value, tag reflect.StructTag) (any, error) {
	switch value := from.Interface().(type) {
	case percent:
		least, most := percentRange(tag)
		return value.fraction(), inRange(float64(value), least, most)
	case int32:
		return value, inRange(float64(value), tag.Get("min"), tag.Get("max"))
	case intstr.IntOrString:
		if value.Type == intstr.Int {
			return meaningOf(reflect.ValueOf(value.IntVal), tag)
		}
		if value.StrVal != tag.Get("nil") {
			return nil, fmt.Errorf("want a number or %s, got %q", tag.Get("nil"), value.StrVal)
		}
		return nil, nil
	case duration:
		return value.parse(tag.Get("min"))
	case byteCount:
		return value.parse()
	case selector:
		return value.parse()
	case opposite:
		return !value, nil
	case interface{ check() error }:
		return value, value.check()
	default:
		return value, nil
	}
}

func assign(into reflect.Value, value any) {
	if value == nil {
		into.SetZero()
		return
	}
	if into.Kind() == reflect.Pointer {
		// A new one, since goals may share the old.
		into.Set(reflect.New(into.Type().Elem()))
		into = into.Elem()
	}
	into.Set(reflect.ValueOf(value).Convert(into.Type()))
}
