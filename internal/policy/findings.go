package policy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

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
		f.refuse(field, "unknown value %q; want one of %s", word, words(choices))
	}
	return meaning
}

func words[T any](choices map[string]T) string {
	sorted := slices.Sorted(maps.Keys(choices))
	return strings.Join(slices.DeleteFunc(sorted, func(word string) bool { return word == "" }), ", ")
}
