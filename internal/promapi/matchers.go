package promapi

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Matcher is one of PromQL's label matchers.
type Matcher struct {
	Label           string
	operator, value string
	pattern         *regexp.Regexp
}

// Matchers all hold of a series that they select.
type Matchers []Matcher

const quoted = `"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|` + "`[^`]*`"

var (
	// A value may be bare, as a shell leaves cluster="a".
	matcherForm = regexp.MustCompile(`^\s*([A-Za-z_][\w.]*|` + quoted + `)\s*(=~|!~|!=|=)\s*(` + quoted + "|[^\\s,{}\"'`=~][^\\s,{}\"'`=]*" + `)\s*(?:,\s*|$)`)
	plainLabel  = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

// ParseMatchers reads a list such as cluster="a",env=~"prod.*", with or without its braces. Empty text has none.
func ParseMatchers(text string) (all Matchers, err error) {
	rest := strings.TrimSpace(text)
	if strings.HasPrefix(rest, "{") && strings.HasSuffix(rest, "}") {
		rest = strings.TrimSpace(rest[1 : len(rest)-1])
	}
	for rest != "" {
		parts := matcherForm.FindStringSubmatch(rest)
		if parts == nil {
			return nil, fmt.Errorf(`want label matchers such as cluster="prod",region=~"eu-.*", got %q`, text)
		}
		m, err := newMatcher(parts[1], parts[2], parts[3])
		if err != nil {
			return nil, fmt.Errorf("%s%s%s: %w", parts[1], parts[2], parts[3], err)
		}
		all, rest = append(all, m), rest[len(parts[0]):]
	}
	return all, nil
}

func newMatcher(label, operator, value string) (m Matcher, err error) {
	m.operator = operator
	if m.Label, err = unquote(label); err != nil {
		return m, err
	}
	if m.Label == "" || m.Label == "__name__" {
		return m, errors.New("want a label that every series of the cluster has")
	}
	if m.value, err = unquote(value); err != nil || !strings.HasSuffix(operator, "~") {
		return m, err
	}
	// It is tried alone first, since a)|(b would be valid between the anchors.
	if _, err = regexp.Compile(m.value); err == nil {
		m.pattern, err = regexp.Compile("^(?s:" + m.value + ")$")
	}
	return m, err
}

// unquote differs from strconv's in that single quotes hold a string, as in PromQL.
func unquote(text string) (string, error) {
	switch quote := text[0]; quote {
	case '`':
		text = text[1 : len(text)-1]
	case '"', '\'':
		var plain []byte
		for rest := text[1 : len(text)-1]; rest != ""; {
			r, multibyte, tail, err := strconv.UnquoteChar(rest, quote)
			if err != nil {
				return "", errors.New(`a backslash in quotes must be written as \\`)
			}
			if rest = tail; multibyte {
				plain = utf8.AppendRune(plain, r)
			} else {
				plain = append(plain, byte(r))
			}
		}
		text = string(plain)
	}
	if !utf8.ValidString(text) || strings.ContainsAny(text, "\uFFFD“”‘’") {
		return "", errors.New("want UTF-8 text in straight quotes")
	}
	return text, nil
}

// String quotes every value anew, so that nothing in one can end the selector.
func (all Matchers) String() string {
	terms := make([]string, len(all))
	for i, m := range all {
		label := m.Label
		if !plainLabel.MatchString(label) {
			label = strconv.Quote(label) // as from Prometheus 3
		}
		terms[i] = label + m.operator + strconv.Quote(m.value)
	}
	return strings.Join(terms, ",")
}

// Matches reports whether the matcher holds of its label's value, which is empty where a series lacks the label.
func (m Matcher) Matches(value string) bool {
	equal := value == m.value
	if m.pattern != nil {
		equal = m.pattern.MatchString(value)
	}
	return equal != strings.HasPrefix(m.operator, "!")
}
