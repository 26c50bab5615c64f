package config

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/virt-rebalancer/virt-rebalancer/internal/manifest"
)

// findings gathers all that is wrong with a document, so that one run shows every fault.
type findings struct {
	document manifest.Document
	warnings []string
	faults   []error
}

func (f *findings) refuse(field, format string, args ...any) {
	f.faults = append(f.faults, f.document.Wrap(fmt.Errorf("%s: %s", field, fmt.Sprintf(format, args...))))
}

func (f *findings) warn(field, message string) {
	f.warnings = append(f.warnings, fmt.Sprintf("%s: %s: %s", f.document, field, message))
}

// choose returns what a word means, and refuses a word that is not among the choices.
func choose[T any](f *findings, field, word string, choices map[string]T) T {
	meaning, ok := choices[word]
	if !ok {
		f.refuse(field, "unknown value %q; %s", word, advice(word, choices))
	}
	return meaning
}

// chooseEach returns the meanings of those words of a list that are among the choices.
func chooseEach[T any](f *findings, field string, list []string, choices map[string]T) (meanings []T) {
	for i, word := range list {
		meaning := choose(f, fmt.Sprintf("%s[%d]", field, i), word, choices)
		if _, ok := choices[word]; ok {
			meanings = append(meanings, meaning)
		}
	}
	return meanings
}

func advice[T any](word string, choices map[string]T) string {
	all := "want one of " + words(choices)
	if near := manifest.Nearest(word, slices.Sorted(maps.Keys(choices))); near != "" {
		return fmt.Sprintf("did you mean %q? (%s)", near, all)
	}
	return all
}

// decodePart fills into from the JSON at a field, or at the top, and refuses unknown
// keys. It reports whether the values are sound enough to be checked further.
func (f *findings) decodePart(field string, data []byte, into any) bool {
	if len(data) == 0 {
		return true
	}
	part := f.document
	part.JSON = data
	err := part.DecodeStrict(into)
	switch {
	case err == nil:
		return true
	case field == "":
		f.faults = append(f.faults, err)
	default:
		for _, cause := range manifest.Causes(err) {
			f.refuse(field, "%v", cause)
		}
	}
	return part.Decode(into) == nil
}

func (f *findings) optionalCount(field string, value *int32) *int {
	if value == nil {
		return nil
	}
	if *value < 0 {
		f.refuse(field, "want 0 or more, got %d", *value)
	}
	return new(int(*value))
}

func (f *findings) elapsed(field string, value metav1.Duration) time.Duration {
	if value.Duration < 0 {
		f.refuse(field, "want a positive duration, got %s", value.Duration)
	}
	return max(0, value.Duration)
}

// checkNamespaceEntry refuses an entry that can match nothing, which would leave unprotected what it was meant to protect.
func (f *findings) checkNamespaceEntry(field, name string) {
	if _, err := path.Match(name, ""); err != nil || name == "" || name != strings.ToLower(name) || strings.ContainsAny(name, ", ") {
		f.refuse(field, "%q is not a namespace; want one lower-case name an entry", name)
	}
}

func words[T any](choices map[string]T) string {
	sorted := slices.Sorted(maps.Keys(choices))
	return strings.Join(slices.DeleteFunc(sorted, func(word string) bool { return word == "" }), ", ")
}

func (f *findings) optionalSeconds(field string, seconds *int32) *time.Duration {
	if count := f.optionalCount(field, seconds); count != nil {
		return new(time.Duration(*count) * time.Second)
	}
	return nil
}

func (f *findings) checkWords(field string, given []string, valid ...string) {
	choices := map[string]bool{}
	for _, word := range valid {
		choices[word] = true
	}
	chooseEach(f, field, given, choices)
}
