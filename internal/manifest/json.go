package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"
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
		size, err := firstValue(text)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", line+newlines(text[:size]), err)
		}
		roots = append(roots, root{line, text[:size]})
		line, text = line+newlines(text[:size]), text[size:]
	}
}

func newlines(text []byte) int { return bytes.Count(text, []byte("\n")) }

// newTokenizer reads text in place. Like Kubernetes, it accepts half of a surrogate pair.
func newTokenizer(text []byte, options ...jsontext.Options) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(text), append(options, jsontext.AllowInvalidUTF8(true))...)
}

// firstValue returns the offset at which the first value in text ends, or at which it is faulty.
func firstValue(text []byte) (int64, error) {
	for tokens := newTokenizer(text); ; {
		_, err := tokens.ReadToken()
		syntax, malformed := errors.AsType[*jsontext.SyntacticError](err)
		switch {
		case malformed && errors.Is(err, jsontext.ErrDuplicateName):
			return syntax.ByteOffset, fmt.Errorf("duplicate key %q", syntax.JSONPointer.LastToken())
		case malformed:
			return syntax.ByteOffset, syntax.Err
		case tokens.StackDepth() > maxDepth:
			return tokens.InputOffset(), errTooDeep
		case err != nil || tokens.StackDepth() == 0:
			return tokens.InputOffset(), err
		}
	}
}
