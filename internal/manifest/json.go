package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
)

var (
	// jsonStart tells JSON from YAML's flow style, whose keys are bare.
	jsonStart = regexp.MustCompile(`^\s*(\[\s*)?\{\s*["}]`)
	// jsonGap is what may stand between two values: space, comments and YAML's separator.
	jsonGap = regexp.MustCompile(`^(\s|---|#.*)*`)
)

// splitJSON returns the top-level values of text, without copying them.
func splitJSON(text []byte) ([]root, error) {
	var roots []root
	for line := 1; ; {
		gap := jsonGap.Find(text)
		line, text = line+newlines(gap), text[len(gap):]
		if len(text) == 0 {
			return roots, nil
		}
		size, err := measure(text)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line+newlines(text[:size]), err)
		}
		value := text[:size]
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(value, new(ignored))); ok {
			return nil, fmt.Errorf("line %d: %w", line+newlines(value[:syntax.Offset]), syntax)
		}
		roots = append(roots, root{line, value})
		line, text = line+newlines(value), text[size:]
	}
}

func newlines(text []byte) int { return bytes.Count(text, []byte("\n")) }

// ignored lets json.Unmarshal check syntax and build nothing.
type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }

// measure returns the size of the first value in text, or where it nests too
// deeply or repeats a key, which encoding/json lets pass. It leaves syntax unchecked.
func measure(text []byte) (int, error) {
	var (
		open       []map[string]bool // the keys so far of each open object or array
		lastString []byte
	)
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '"':
			end := closingQuote(text, i)
			lastString, i = text[i+1:end], end
		case '{', '[':
			if len(open) == maxDepth {
				return i, errTooDeep
			}
			open = append(open, map[string]bool{})
		case '}', ']':
			if len(open) <= 1 {
				return i + 1, nil
			}
			open = open[:len(open)-1]
		case ':':
			if len(open) == 0 || lastString == nil {
				return i + 1, nil
			}
			keys := open[len(open)-1]
			if keys[string(lastString)] {
				return i, fmt.Errorf("duplicate key %q", lastString)
			}
			keys[string(lastString)], lastString = true, nil
		}
	}
	return len(text), nil
}

func closingQuote(text []byte, opening int) int {
	for i := opening + 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return len(text)
}
