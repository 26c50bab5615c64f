package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"sigs.k8s.io/yaml"
)

// Format is a kind of output. It can be the value of a command-line flag.
type Format string

// The formats.
const (
	Table Format = "table"
	JSON  Format = "json"
	YAML  Format = "yaml"
	HTML  Format = "html"
)

func (f *Format) String() string { return string(*f) }

// Type names the flag's value in help.
func (*Format) Type() string { return "table|json|yaml" }

// Set accepts only a format that every result has.
func (f *Format) Set(name string) error {
	if Format(name) == HTML {
		return errNoPage
	}
	if !slices.Contains([]Format{Table, JSON, YAML}, Format(name)) {
		return errors.New("use table, json or yaml")
	}
	*f = Format(name)
	return nil
}

var errNoPage = errors.New("only plan, maintain, history, simulate and capacity have a web page; use table, json or yaml")

// FormatOrPage is the flag's value for a result that also has a web page.
type FormatOrPage struct{ *Format }

// Type names the flag's value in help.
func (f FormatOrPage) Type() string { return f.Format.Type() + "|html" }

// Set accepts any known format.
func (f FormatOrPage) Set(name string) error {
	if Format(name) == HTML {
		*f.Format = HTML
	} else if err := f.Format.Set(name); err != nil {
		return fmt.Errorf("%w, or html for a web page", err)
	}
	return nil
}

// Printable is a result with a JSON form for programs and a text form for people.
type Printable interface {
	Text(colour bool) string
}

// Write prints a result in the format. Colour applies to tables only.
func (f *Format) Write(w io.Writer, result Printable, colour bool) error {
	switch *f {
	case JSON:
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(result)
	case HTML:
		if r, ok := result.(illustrated); ok {
			return r.webPage().write(w)
		}
		return errNoPage
	case YAML:
		data, err := yaml.Marshal(result)
		if err != nil {
			return err
		}
		_, err = w.Write(data)
		return err
	default:
		_, err := io.WriteString(w, result.Text(colour))
		return err
	}
}
