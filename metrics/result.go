package metrics

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/prometheus/common/model"
)

// series holds the rows of a result that differ only in their metric's name and their part.
type series struct {
	labels model.Metric
	rows   []row
}

type row struct {
	// part is empty unless the query came from joinParts.
	part   part
	points []point
}

// points returns those of a part.
func (s *series) points(p part) []point {
	for _, r := range s.rows {
		if r.part == p {
			return r.points
		}
	}
	return nil
}

// point is a row's value at one step, or its only one.
type point struct{ step, value float64 }

// result decodes a vector or a matrix. Any other has no series.
type result struct {
	series   []*series
	byLabels map[string]*series
	// words holds one copy of each name and value.
	words map[string]string
	// labels and identity are those of the row at hand.
	labels   []label
	identity []byte
}

type label struct{ name, value string }

func (r *result) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	r.byLabels, r.words = map[string]*series{}, map[string]string{}
	return each(in, '[', func() error { return r.readRow(in) })
}

// each calls read for the members of an array or an object, and passes over a value of another kind.
func each(in *jsontext.Decoder, kind jsontext.Kind, read func() error) error {
	if in.PeekKind() != kind {
		return in.SkipValue()
	}
	_, err := in.ReadToken()
	for err == nil && in.PeekKind() != ']' && in.PeekKind() != '}' {
		err = read()
	}
	if err == nil {
		_, err = in.ReadToken()
	}
	return err
}

func (r *result) readRow(in *jsontext.Decoder) error {
	var points []point
	r.labels = r.labels[:0]
	err := each(in, '{', func() error {
		switch field, err := r.readWord(in); {
		case err != nil:
			return err
		case field == "metric":
			return each(in, '{', func() error { return r.readLabel(in) })
		case field == "value" || field == "values":
			points, err = readPoints(in)
			return err
		}
		return in.SkipValue()
	})
	if err == nil && len(points) > 0 {
		r.add(points)
	}
	return err
}

func (r *result) readLabel(in *jsontext.Decoder) (err error) {
	var l label
	if l.name, err = r.readWord(in); err == nil {
		l.value, err = r.readWord(in)
	}
	r.labels = append(r.labels, l)
	return err
}

func (r *result) readWord(in *jsontext.Decoder) (string, error) {
	quoted, err := in.ReadValue()
	if word, known := r.words[string(quoted)]; known || err != nil {
		return word, err
	}
	if quoted.Kind() != '"' {
		return "", errors.New("a label is not a string")
	}
	unquoted, _ := jsontext.AppendUnquote(nil, quoted) // it replaces invalid UTF-8, the only fault left
	word := string(unquoted)
	r.words[string(quoted)] = word
	return word, nil
}

// add gives the points to the series of the labels at hand.
func (r *result) add(points []point) {
	var p part
	labels := slices.DeleteFunc(r.labels, func(l label) bool {
		if l.name == partLabel {
			p = part(l.value)
		}
		return l.name == partLabel || l.name == model.MetricNameLabel
	})
	slices.SortFunc(labels, func(a, b label) int { return strings.Compare(a.name, b.name) })
	r.identity = r.identity[:0]
	for _, l := range labels {
		r.identity = append(append(r.identity, l.name...), model.SeparatorByte)
		r.identity = append(append(r.identity, l.value...), model.SeparatorByte)
	}
	s := r.byLabels[string(r.identity)]
	if s == nil {
		s = &series{labels: make(model.Metric, len(labels))}
		for _, l := range labels {
			s.labels[model.LabelName(l.name)] = model.LabelValue(l.value)
		}
		r.series, r.byLabels[string(r.identity)] = append(r.series, s), s
	}
	s.rows = append(s.rows, row{p, points})
}

var errBadSample = errors.New("a sample is not a time and a quoted number")

// readPoints takes [STEP,"VALUE"], or a list of those.
func readPoints(in *jsontext.Decoder) ([]point, error) {
	rest, err := in.ReadValue()
	if err != nil {
		return nil, err
	}
	points := make([]point, bytes.Count(rest, []byte{'"'})/2)
	if len(points) == 0 && bytes.ContainsAny(rest, "0123456789") {
		return nil, errBadSample
	}
	for i := range points {
		var before, value []byte
		before, rest, _ = bytes.Cut(rest, []byte{'"'})
		value, rest, _ = bytes.Cut(rest, []byte{'"'})
		step, _, _ := bytes.Cut(before[bytes.LastIndexByte(before, '[')+1:], []byte{','})
		var stepErr error
		points[i].step, stepErr = strconv.ParseFloat(string(bytes.TrimSpace(step)), 64)
		points[i].value, err = strconv.ParseFloat(string(value), 64)
		if stepErr != nil || err != nil {
			return nil, errBadSample
		}
	}
	return points, nil
}
