package report

import (
	_ "embed"
	"html/template"
	"io"
	"time"
)

//go:embed html.tmpl
var layoutSource string

// layout is given only strings and numbers, never markup, so all text from the cluster is escaped.
var layout = template.Must(template.New("page").Parse(layoutSource))

// openRows is how much of a table shows before the reader unfolds it.
const openRows = 20

// illustrated is a result that has a web page.
type illustrated interface {
	webPage() webPage
}

// webPage is one HTML file, with no script and nothing to load.
type webPage struct {
	Title, Subtitle string
	// Lead is for those who read nothing else.
	Lead     []string
	Sections []section
}

type section struct {
	Title, Note string
	Charts      []chart
	Tables      []table
}

// A table with many rows is folded after the first of them.
type table struct {
	Caption    string
	Head       []string
	Rows, More [][]tableCell
}

type tableCell struct{ Class, Text string }

var styleClasses = map[style]string{bold: "bold", dim: "dim", red: "bad", green: "good", yellow: "warn", cyan: "cool"}

func (w webPage) write(out io.Writer) error { return layout.Execute(out, w) }

func newTable(head []string, rows []row, open int) table {
	t := table{Head: head}
	for i, r := range rows {
		cells := make([]tableCell, max(len(r), len(head)))
		for j, c := range r {
			cells[j] = tableCell{styleClasses[c.style], c.text}
			if c.width() > labelRunes {
				cells[j].Class += " long" // it may wrap
			}
		}
		if i < open {
			t.Rows = append(t.Rows, cells)
		} else {
			t.More = append(t.More, cells)
		}
	}
	return t
}

// outline takes a page's headings and grids in place of a terminal, so that both forms say the same.
type outline struct{ sections []section }

func (o *outline) add(s section) { o.sections = append(o.sections, s) }

// table adds to the last section.
func (o *outline) table(t table) {
	if len(t.Rows)+len(t.More) > 0 {
		last := &o.sections[len(o.sections)-1]
		last.Tables = append(last.Tables, t)
	}
}

func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02 15:04:05 UTC")
}
