package manifest

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// unknownKey words the refusal of the key at path, such as "spec.items[0].naem", in a value of type root.
func unknownKey(root reflect.Type, path string) error {
	key, valid := keysBeside(root, path)
	if nearest := Nearest(key, valid); nearest != "" {
		return fmt.Errorf("unknown field %q; did you mean %q?", path, nearest)
	}
	if len(valid) == 0 {
		return fmt.Errorf("unknown field %q", path)
	}
	return fmt.Errorf("unknown field %q; want one of %s", path, strings.Join(valid, ", "))
}

// keysBeside follows path as far as t knows it, and returns the rest with the keys that are valid there.
func keysBeside(t reflect.Type, path string) (key string, valid []string) {
	switch t.Kind() {
	case reflect.Pointer:
		return keysBeside(t.Elem(), path)
	case reflect.Slice, reflect.Array, reflect.Map:
		end := strings.IndexAny(path, "].")
		return keysBeside(t.Elem(), strings.TrimPrefix(path[end+1:], "."))
	case reflect.Struct:
		fields := fieldsOf(t)
		if end := strings.IndexAny(path, "[."); end > 0 && fields[path[:end]] != nil {
			return keysBeside(fields[path[:end]], strings.TrimPrefix(path[end:], "."))
		}
		return path, slices.Sorted(maps.Keys(fields))
	default:
		return path, nil
	}
}

// fieldsOf returns the types of a struct's fields by their JSON keys.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for field := range t.Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		inner := field.Type
		if inner.Kind() == reflect.Pointer {
			inner = inner.Elem()
		}
		switch {
		case key == "" && field.Anonymous && inner.Kind() == reflect.Struct:
			maps.Copy(fields, fieldsOf(inner))
		case key == "-" || !field.IsExported():
		case key == "":
			fields[field.Name] = field.Type
		default:
			fields[key] = field.Type
		}
	}
	return fields
}
