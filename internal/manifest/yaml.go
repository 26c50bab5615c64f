package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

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
		c     converter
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
		value, err := c.value(top, position{})
		if err != nil {
			return nil, err
		}
		data, err := json.Marshal(value)
		if err != nil {
			return nil, fmt.Errorf("the document at line %d: %w", top.Line, err)
		}
		roots = append(roots, root{top.Line, data})
	}
}

// pastingSlips break YAML in ways that its parser's messages do not name.
var pastingSlips = []struct {
	form  *regexp.Regexp
	cause string
}{
	{regexp.MustCompile("(?m)^```"), "is a Markdown fence; remove it"},
	{regexp.MustCompile(`(?m)^ *\t[ \t]*[^\s#]`), "is indented with a tab; use spaces"},
	{regexp.MustCompile(`(?m)(^ *|[:-])\x{a0}`), "has a no-break space; use a plain one"},
}

func withLikelyCause(err error, text []byte) error {
	for _, slip := range pastingSlips {
		if at := slip.form.FindIndex(text); at != nil {
			return fmt.Errorf("%w (line %d %s)", err, 1+newlines(text[:at[0]]), slip.cause)
		}
	}
	return err
}

// converter turns YAML nodes into the values that kubectl would send for them.
// The YAML library's own conversion differs: it rewrites dates, and takes "yes" for a string.
type converter struct {
	aliasBytes int
}

type position struct {
	depth   int
	inAlias bool
}

// nodeBytes is what a node counts against the alias limit, besides its text.
const nodeBytes = 16

func (c *converter) value(n *yaml.Node, at position) (any, error) {
	if at.depth++; at.depth > maxDepth {
		return nil, fmt.Errorf("line %d: %w", n.Line, errTooDeep)
	}
	if err := c.count(n, at); err != nil {
		return nil, err
	}
	switch n.Kind {
	case yaml.AliasNode:
		return c.value(n.Alias, position{at.depth, true})
	case yaml.MappingNode:
		return c.mapping(n, at)
	case yaml.SequenceNode:
		items := make([]any, len(n.Content))
		for i, item := range n.Content {
			var err error
			if items[i], err = c.value(item, at); err != nil {
				return nil, err
			}
		}
		return items, nil
	default:
		return scalar(n)
	}
}

func (c *converter) count(n *yaml.Node, at position) error {
	if at.inAlias {
		c.aliasBytes += nodeBytes + len(n.Value)
	}
	if c.aliasBytes > maxAliasBytes {
		return fmt.Errorf("line %d: %w", n.Line, errTooManyAliases)
	}
	return nil
}

func (c *converter) mapping(n *yaml.Node, at position) (map[string]any, error) {
	fields := make(map[string]any, len(n.Content)/2)
	var merge *yaml.Node
	for i := 0; i < len(n.Content); i += 2 {
		key, keyAt, line := n.Content[i], at, n.Content[i].Line
		if key.Kind == yaml.AliasNode {
			key, keyAt.inAlias = key.Alias, true
		}
		if key.Kind != yaml.ScalarNode {
			return nil, fmt.Errorf("line %d: a key must be a string; is this an unrendered template?", line)
		}
		if _, repeated := fields[key.Value]; repeated {
			return nil, fmt.Errorf("line %d: duplicate key %q", line, key.Value)
		}
		if err := c.count(key, keyAt); err != nil {
			return nil, err
		}
		value, err := c.value(n.Content[i+1], at)
		if err != nil {
			return nil, err
		}
		fields[key.Value] = value
		if key.ShortTag() == "!!merge" {
			merge = key
		}
	}
	if merge == nil {
		return fields, nil
	}
	return fields, inherit(fields, merge)
}

// inherit replaces the merge key with the fields that it names. A mapping's own fields win, then the earlier source.
func inherit(fields map[string]any, merge *yaml.Node) error {
	sources, several := fields[merge.Value].([]any)
	if !several {
		sources = []any{fields[merge.Value]}
	}
	delete(fields, merge.Value)
	for _, source := range sources {
		inherited, ok := source.(map[string]any)
		if !ok {
			return fmt.Errorf("line %d: << takes a mapping or a list of mappings", merge.Line)
		}
		for key, value := range inherited {
			if _, set := fields[key]; !set {
				fields[key] = value
			}
		}
	}
	return nil
}

// oldBooleans are YAML 1.1's, which Kubernetes still reads.
var oldBooleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

func scalar(n *yaml.Node) (any, error) {
	if truth, ok := oldBooleans[n.Value]; ok && n.Style == 0 {
		return truth, nil
	}
	if tag := n.ShortTag(); tag == "!!str" || tag == "!!timestamp" {
		return n.Value, nil
	}
	var value any
	if err := n.Decode(&value); err != nil {
		return nil, fmt.Errorf("line %d: %w", n.Line, err)
	}
	return value, nil
}
