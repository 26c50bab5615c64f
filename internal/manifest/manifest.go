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

// MaxSize is the most bytes in one file.
const MaxSize = 2 << 30

const (
	// Parsed YAML takes many times its size in memory, which JSON does not.
	maxYAMLSize = 512 << 20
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

func split(data []byte) ([]root, error) {
	if int64(len(data)) > MaxSize {
		return nil, fmt.Errorf("the file is over the limit of %d MiB; split it", MaxSize>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	switch {
	case err != nil:
		return nil, err
	case jsonStart.Match(text):
		return splitJSON(text)
	case len(text) > maxYAMLSize:
		return nil, fmt.Errorf("the file is over the limit of %d MiB for YAML; save it as JSON", maxYAMLSize>>20)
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
	head := struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Metadata   struct {
			Namespace string `json:"namespace"`
			Name      string `json:"name"`
		} `json:"metadata"`
		Items []json.RawMessage `json:"items"`
	}{APIVersion: d.APIVersion, Kind: d.Kind}
	if err := d.Decode(&head); err != nil {
		return nil, err
	}
	d.APIVersion, d.Kind, d.Namespace, d.Name = head.APIVersion, head.Kind, head.Metadata.Namespace, head.Metadata.Name

	itemKind, isList := strings.CutSuffix(d.Kind, "List")
	switch {
	case d.Kind == "" && head.Items != nil:
		// kubectl prints a list's kind after its items.
		return nil, d.Wrap(errors.New("it has items but no kind; was the file cut short?"))
	case !isList:
		return []Document{d}, nil
	}
	var documents []Document
	for i, raw := range head.Items {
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
