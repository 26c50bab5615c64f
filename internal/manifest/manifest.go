// Package manifest finds the Kubernetes-style documents in a file, however it
// was saved: YAML or JSON, UTF-8 or UTF-16 with a byte-order mark, one document,
// several, or a list. It does no I/O, and every error names the file.
package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// maxYAMLKeys bounds one mapping, which the library decodes in quadratic time.
	maxYAMLKeys = 10_000
	// maxDepth bounds nesting. A CRD's schema, the deepest of real objects, reaches about 40.
	maxDepth = 200
	// maxAliasBytes bounds what the aliases in one file expand to, since a few lines can ask for terabytes.
	maxAliasBytes = 16 << 20
)

// root is a top-level value of a file, as JSON.
type root struct {
	line int
	json []byte
}

// Parse returns the documents in a file, in order, with each list replaced by
// its items. It refuses an empty file, but an empty list just has no documents.
func Parse(file string, data []byte) ([]Document, error) {
	roots, err := split(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	if len(roots) == 0 {
		return nil, fmt.Errorf("%s: the file is empty", file)
	}
	var documents []Document
	for _, r := range roots {
		found, err := unpack(Document{File: file, place: fmt.Sprintf("the document at line %d", r.line), JSON: r.json})
		if err != nil {
			return nil, err
		}
		documents = append(documents, found...)
	}
	return documents, nil
}

// IsJSON reports whether a file that starts with these bytes is read as JSON.
func IsJSON(start []byte) bool {
	text, _ := toUTF8(start) // Parse reports a fault
	return jsonStart.Match(text)
}

func toUTF8(data []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return text, err
}

func split(data []byte) ([]root, error) {
	text, err := toUTF8(data)
	switch {
	case err != nil:
		return nil, err
	case jsonStart.Match(text):
		return splitJSON(text)
	default:
		return splitYAML(text)
	}
}

// unpack identifies d, and returns it or, if it is a list, its items. The type
// that d comes with is its list's, and holds unless d states its own.
func unpack(d Document) ([]Document, error) {
	if d.JSON[0] != '{' {
		return nil, d.Wrap(errors.New("want an object with apiVersion and kind, as `kubectl get -o yaml` prints"))
	}
	d, items, err := identify(d)
	if err != nil {
		return nil, err
	}
	itemKind, isList := strings.CutSuffix(d.Kind, "List")
	switch {
	case d.Kind == "" && items != nil:
		// kubectl prints a list's kind after its items.
		return nil, d.Wrap(errors.New("it has items but no kind; was the file cut short?"))
	case !isList:
		return []Document{d}, nil
	}
	var documents []Document
	for i, raw := range items {
		item := Document{File: d.File, place: fmt.Sprintf("items[%d] of %s", i, d.place), JSON: raw}
		if itemKind != "" {
			item.APIVersion, item.Kind = d.APIVersion, itemKind
		}
		found, err := unpack(item)
		if err != nil {
			return nil, err
		}
		documents = append(documents, found...)
	}
	return documents, nil
}

// identify fills in the type and the name that d states.
func identify(d Document) (_ Document, items []json.RawMessage, _ error) {
	head := struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Metadata   struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
		} `json:"metadata"`
		Items []json.RawMessage `json:"items"`
	}{APIVersion: d.APIVersion, Kind: d.Kind}
	if err := d.decode(&head); err != nil {
		return d, nil, err
	}
	d.APIVersion, d.Kind, d.Namespace, d.Name = head.APIVersion, head.Kind, head.Metadata.Namespace, head.Metadata.Name
	return d, head.Items, nil
}
