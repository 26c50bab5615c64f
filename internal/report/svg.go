package report

import (
	"fmt"
	"strings"
)

const (
	chartWidth = 1100.0
	rowHeight  = 24.0
	// labelWidth holds labelRunes of a name, at the left of a row.
	labelWidth, labelRunes = 280.0, 36
	// baseline centres text in a row.
	baseline = 16.0
)

// chart is an inline SVG. Colour only repeats what its words, lengths and dashes say.
type chart struct {
	// Label is for screen readers.
	Caption, Label string
	Width, Height  float64
	Paths          []svgPath
	Texts          []svgText
}

type svgPath struct{ Class, Data, Tip string }

type svgText struct{ Class, Place, Text, Tip string }

// box is a rectangle of a chart.
type box struct{ x, y, width, height float64 }

func newChart(label string, height float64) chart {
	return chart{Label: Escape(label), Width: chartWidth, Height: height}
}

func (b box) path() string {
	return fmt.Sprintf("M%.1f %.1fh%.2fv%.1fh%.2fz", b.x, b.y, b.width, b.height, -b.width)
}

// across and up place a fraction within the box.
func (b box) across(fraction float64) float64 { return b.x + b.width*clamp(fraction) }
func (b box) up(fraction float64) float64     { return b.y + b.height*(1-clamp(fraction)) }

// part is the stretch of the box between two fractions of its width.
func (b box) part(from, to float64) box {
	return box{b.across(from), b.y, b.across(to) - b.across(from), b.height}
}

func clamp(fraction float64) float64 {
	if fraction > 0 {
		return min(1, fraction)
	}
	return 0
}

func (c *chart) path(class, data, tip string) {
	if data != "" {
		c.Paths = append(c.Paths, svgPath{class, data, Escape(tip)})
	}
}

func (c *chart) text(class string, x, y float64, text string) {
	c.Texts = append(c.Texts, svgText{Class: class, Place: fmt.Sprintf("translate(%.1f %.1f)", x, y), Text: Escape(text)})
}

// name writes a name that may be too long. Names differ most at their ends, so the middle goes.
func (c *chart) name(class string, x, y float64, name string) *svgText {
	c.text(class, x, y, name)
	t := &c.Texts[len(c.Texts)-1]
	if runes := []rune(t.Text); len(runes) > labelRunes {
		t.Tip, t.Text = t.Text, string(runes[:labelRunes/2-1])+"…"+string(runes[len(runes)-labelRunes/2:])
	}
	return t
}

// percentAxis rules a plot from 0 to 100%.
func (c *chart) percentAxis(plot box) {
	for _, level := range []float64{0, 0.25, 0.5, 0.75, 1} {
		c.path("rule", fmt.Sprintf("M%.1f %.1fh%.1f", plot.x, plot.up(level), plot.width), "")
		c.text("dim end", plot.x-6, plot.up(level)+4, percent(level))
	}
}

// curve spreads the values over the plot, each at the middle of its stretch.
func curve(plot box, values []float64) string {
	var data strings.Builder
	verb := 'M'
	for i, value := range values {
		fmt.Fprintf(&data, "%c%.1f %.1f", verb, plot.across((float64(i)+0.5)/float64(len(values))), plot.up(value))
		verb = 'L'
	}
	return data.String()
}

func percent(fraction float64) string { return fmt.Sprintf("%.0f%%", 100*fraction) }
