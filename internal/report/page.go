package report

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// style is the parameter of an ANSI graphics sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// cell is text in one style. All text passes through a cell, which escapes it.
type cell struct {
	style style
	text  string
}

func (s style) of(text string) cell { return cell{s, Escape(text)} }

func (s style) ofFormat(format string, args ...any) cell { return s.of(fmt.Sprintf(format, args...)) }

func (c cell) width() int { return utf8.RuneCountInString(c.text) }

func (c cell) render(colour bool) string {
	if !colour || c.style == plain || c.text == "" {
		return c.text
	}
	return "\x1b[" + string(c.style) + "m" + c.text + "\x1b[0m"
}

// Escape spells out the characters that could move a cursor or reorder a line, as Go does in a literal.
func Escape(text string) string {
	var b strings.Builder
	for _, r := range text {
		if strconv.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

type row []cell

// page lays out text for a terminal. text/tabwriter would count colour codes as width.
type page struct {
	strings.Builder
	colour bool
	// outline, if set, gets the headings and grids instead, for a web page.
	outline *outline
}

func (p *page) heading(title, note string) {
	if p.outline != nil {
		p.outline.add(section{Title: Escape(title), Note: Escape(note)})
		return
	}
	p.gap()
	p.grid("", []row{{bold.of(title), dim.of(note)}})
}

func (p *page) gap() {
	if p.Len() > 0 {
		p.WriteByte('\n')
	}
}

// grid aligns rows in columns. A row's last cell may overhang, so a row of one cell is a free line.
func (p *page) grid(indent string, rows []row) {
	if p.outline != nil {
		p.outline.table(newTable(nil, rows, openRows))
		return
	}
	widths := map[int]int{}
	for _, r := range rows {
		for i, c := range r[:len(r)-1] {
			widths[i] = max(widths[i], c.width())
		}
	}
	for _, r := range rows {
		line := indent
		for i, c := range r {
			line += c.render(p.colour)
			if widths[i] > 0 {
				line += strings.Repeat(" ", max(0, widths[i]-c.width())+2)
			}
		}
		p.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}

// shorten keeps the first rows, and says how many it left out.
func shorten(rows []row, limit int) []row {
	if len(rows) <= limit+1 {
		return rows
	}
	return append(rows[:limit], row{dim.ofFormat("… and %d more; -o json lists all", len(rows)-limit)})
}

// fitted shortens rows for a terminal. A web page folds them instead.
func (p *page) fitted(rows []row, limit int) []row {
	if p.outline != nil {
		return rows
	}
	return shorten(rows, limit)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

// EscapeLines is Escape for text whose line breaks and indents are meant. It drops a last line break.
func EscapeLines(text string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = Escape(strings.ReplaceAll(line, "\t", "  "))
	}
	return strings.Join(lines, "\n")
}
