package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	kjson "sigs.k8s.io/json"
)

// Document is one object of a file. What the object does not state is empty.
type Document struct {
	File             string
	APIVersion, Kind string
	Namespace, Name  string
	JSON             []byte
	// place stands in for the name of a document that has none.
	place string
}

// GroupVersionKind returns the document's type.
func (d Document) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(d.APIVersion, d.Kind)
}

// String names the file and the object, as in "dump.yaml: Pod shop/web".
func (d Document) String() string {
	if d.Kind == "" || d.Name == "" {
		return d.File + ": " + d.place
	}
	return d.File + ": " + d.Kind + " " + path.Join(d.Namespace, d.Name)
}

// Part returns an object within the document as a document of its own, which names the path to it.
func (d Document) Part(path string, object []byte) (Document, error) {
	part, _, err := identify(Document{File: d.String(), place: path, JSON: object})
	if part.Kind != "" && part.Name != "" {
		part.File += ": " + path
	}
	return part, err
}

// Decode fills the value that into points at, and passes over unknown keys.
// An error names the file, the object and the field.
func (d Document) Decode(into any) error {
	if err := d.checkNumbers(into); err != nil {
		return err
	}
	return d.decode(into)
}

// checkNumbers refuses an absurd number that would be parsed as one, by decoding a masked copy.
func (d Document) checkNumbers(into any) error {
	if d.JSON = maskAbsurdNumbers(d.JSON); d.JSON == nil {
		return nil
	}
	return d.decode(reflect.New(reflect.TypeOf(into).Elem()).Interface())
}

func (d Document) decode(into any) error {
	if err := kjson.UnmarshalCaseSensitivePreserveInts(d.JSON, into); err != nil {
		return d.explain(err, reflect.TypeOf(into).Elem())
	}
	return nil
}

// DecodeStrict is like Decode, but refuses each unknown key, with the nearest valid one.
func (d Document) DecodeStrict(into any) error {
	if err := d.checkNumbers(into); err != nil {
		return err
	}
	unknown, err := kjson.UnmarshalStrict(d.JSON, into, kjson.DisallowUnknownFields)
	if err != nil {
		return d.explain(err, reflect.TypeOf(into).Elem())
	}
	for i, err := range unknown {
		if field, ok := errors.AsType[kjson.FieldError](err); ok {
			err = unknownKey(reflect.TypeOf(into), field.FieldPath())
		}
		unknown[i] = d.Wrap(err)
	}
	return errors.Join(unknown...)
}

// explain adds the field at fault to a decoding error. Quantities, times and
// durations do not say where they stand, so the field is found by decoding each part alone.
func (d Document) explain(cause error, target reflect.Type) error {
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(d.JSON))
	decoder.UseNumber()
	if decoder.Decode(&tree) != nil {
		return d.Wrap(cause)
	}
	field, cause := narrow(tree, cause, func(part any) error {
		data, _ := json.Marshal(part) // it came from JSON
		return kjson.UnmarshalCaseSensitivePreserveInts(data, reflect.New(target).Interface())
	})
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](cause); ok {
		cause = fmt.Errorf("want %s, got %s", describe(mismatch.Type), mismatch.Value)
	}
	if field == "" {
		return d.Wrap(cause)
	}
	return d.Wrap(fmt.Errorf("%s: %w", strings.TrimPrefix(field, "."), cause))
}

// narrow returns the path and the error of the smallest part of value that fails when tried alone.
func narrow(value any, cause error, try func(any) error) (string, error) {
	switch value := value.(type) {
	case string:
		if value == absurdMask {
			return "", errAbsurdNumber
		}
	case map[string]any:
		if try(map[string]any{}) != nil {
			break
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			tryField := func(part any) error { return try(map[string]any{key: part}) }
			if err := tryField(value[key]); err != nil {
				rest, err := narrow(value[key], err, tryField)
				return "." + key + rest, err
			}
		}
	case []any:
		if try([]any{}) != nil {
			break
		}
		tryItem := func(part any) error { return try([]any{part}) }
		for i, item := range value {
			if err := tryItem(item); err != nil {
				rest, err := narrow(item, err, tryItem)
				return fmt.Sprintf("[%d]%s", i, rest), err
			}
		}
	}
	return "", cause
}

// A Former is a type that shows how it is written, for when a file has something else in its place.
type Former interface{ Form() string }

func describe(t reflect.Type) string {
	if former, ok := reflect.TypeAssert[Former](reflect.New(t)); ok {
		return former.Form()
	}
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "a list"
	case reflect.Map, reflect.Struct:
		return "an object"
	default:
		return "a number (" + t.Kind().String() + ")"
	}
}
