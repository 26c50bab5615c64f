package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
)

var (
	errTooDeep        = fmt.Errorf("nesting is over the limit of %d levels", maxDepth)
	errTooManyAliases = fmt.Errorf("aliases expand past the limit of %d MiB", maxAliasBytes>>20)
)

// splitYAML returns the documents of text as JSON, leaving out the empty ones.
func splitYAML(text []byte) ([]root, error) {
	var (
		roots []root
		z     normalizer
	)
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return roots, nil
		} else if err != nil {
			return nil, withLikelyCause(err, text)
		}
		top := document.Content[0]
		if top.ShortTag() == "!!null" {
			continue
		}
		data, err := z.toJSON(top)
		if err != nil {
			return nil, err
		}
		roots = append(roots, root{top.Line, data})
	}
}

// pasteErrors break YAML in ways that its parser's messages do not name.
var pasteErrors = []struct {
	form  *regexp.Regexp
	cause string
}{
	{regexp.MustCompile("(?m)^```"), "is a Markdown fence; remove it"},
	{regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`), "is indented with a tab; use spaces"},
	{regexp.MustCompile(`(?m)(^ *|[:-])\x{a0}`), "has a no-break space; use a plain one"},
	{regexp.MustCompile(`(?m)^[^#\n]*(\{\{|\{%)`), "looks like an unrendered template; render it first"},
}

func withLikelyCause(err error, text []byte) error {
	for _, mistake := range pasteErrors {
		if at := mistake.form.FindIndex(text); at != nil {
			return fmt.Errorf("%w (line %d %s)", err, 1+newlines(text[:at[0]]), mistake.cause)
		}
	}
	return err
}

// oldBooleans are YAML 1.1's, which Kubernetes still reads.
var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

// A normalizer readies the nodes of one file for the library's decoding. It enforces the limits, since the
// library counts aliases but not their size, and retags the scalars that Kubernetes reads differently.
type normalizer struct{ aliasBytes int }

func (z *normalizer) toJSON(top *yaml.Node) ([]byte, error) {
	normal, err := z.normalize(top, 1, false, false)
	if err != nil {
		return nil, err
	}
	var value any
	var data []byte
	if err = normal.Decode(&value); err == nil {
		data, err = json.Marshal(value)
	}
	if err != nil {
		return nil, fmt.Errorf("the document at line %d: %w", top.Line, err)
	}
	return data, nil
}

// normalize returns the node to decode in place of n.
func (z *normalizer) normalize(n *yaml.Node, depth int, aliased, isKey bool) (_ *yaml.Node, err error) {
	if n.Kind == yaml.AliasNode {
		n, aliased = n.Alias, true
	}
	if aliased {
		z.aliasBytes += aliasCost(n)
	}
	switch {
	case z.aliasBytes > maxAliasBytes:
		return nil, fmt.Errorf("line %d: %w", n.Line, errTooManyAliases)
	case n.Kind == yaml.ScalarNode:
		return retag(n, isKey), nil
	case depth > maxDepth:
		return nil, fmt.Errorf("line %d: %w", n.Line, errTooDeep)
	case isKey:
		return nil, fmt.Errorf("line %d: a key must be a string; is this an unrendered template?", n.Line)
	}
	for i, child := range n.Content {
		if n.Content[i], err = z.normalize(child, depth+1, aliased, n.Kind == yaml.MappingNode && i%2 == 0); err != nil {
			return nil, err
		}
	}
	return n, checkKeys(n)
}

// aliasCost is roughly a node's own size. A wide mapping counts for more, as it is decoded in quadratic time.
func aliasCost(n *yaml.Node) int {
	const nodeBytes, keyPairsPerByte = 16, 16
	cost := nodeBytes + len(n.Value)
	if keys := len(n.Content) / 2; n.Kind == yaml.MappingNode {
		cost += keys * keys / keyPairsPerByte
	}
	return cost
}

// retag returns a copy if it changes anything, since an anchored scalar may be both a key and a value.
func retag(n *yaml.Node, isKey bool) *yaml.Node {
	truth, isOldBoolean := oldBooleans[n.Value]
	switch tag := n.ShortTag(); {
	case isKey && (tag == "!!str" || tag == "!!merge"):
	case isKey, tag == "!!timestamp", tag == "!!float" && absurdNumber.MatchString(n.Value):
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: n.Value, Line: n.Line}
	case isOldBoolean && n.Style == 0:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!bool", Value: strconv.FormatBool(truth), Line: n.Line}
	}
	return n
}

// checkKeys runs ahead of the library's own check, which compares every pair of keys and reports every equal pair.
func checkKeys(n *yaml.Node) error {
	if n.Kind != yaml.MappingNode {
		return nil
	}
	if len(n.Content) > 2*maxYAMLKeys {
		return fmt.Errorf("line %d: the mapping is over the limit of %d keys for YAML; save it as JSON", n.Line, maxYAMLKeys)
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(n.Content, 2) {
		key := pair[0]
		if seen[key.Value] {
			return fmt.Errorf("line %d: duplicate key %q", key.Line, key.Value)
		}
		seen[key.Value] = true
	}
	return nil
}
