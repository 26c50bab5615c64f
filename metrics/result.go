package metrics

import (
	"bytes"
	"errors"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/prometheus/common/model"
)

// series holds the rows of a result that differ only in their metric's name and their part.
type series struct {
	labels labelSet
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
	// text, labels and identity are those of the row at hand. The labels are parts of the text.
	text     []byte
	labels   []label
	identity []byte
}

type label struct{ name, value []byte }

func (r *result) UnmarshalJSONFrom(in *jsontext.Decoder) error {
	r.byLabels = map[string]*series{}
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
	r.text, r.labels = r.text[:0], r.labels[:0]
	err := each(in, '{', func() error {
		switch field, err := r.readWord(in); {
		case err != nil:
			return err
		case string(field) == "metric":
			return each(in, '{', func() error { return r.readLabel(in) })
		case string(field) == "value" || string(field) == "values":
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

// readWord returns a string, which holds until the next row.
func (r *result) readWord(in *jsontext.Decoder) ([]byte, error) {
	quoted, err := in.ReadValue()
	if err != nil {
		return nil, err
	}
	if quoted.Kind() != '"' {
		return nil, errors.New("a label is not a string")
	}
	start := len(r.text)
	r.text, _ = jsontext.AppendUnquote(r.text, quoted) // it replaces invalid UTF-8, the only fault left
	return r.text[start:], nil
}

// add gives the points to the series of the labels at hand.
func (r *result) add(points []point) {
	var p part
	labels := slices.DeleteFunc(r.labels, func(l label) bool {
		if string(l.name) == partLabel {
			p = part(l.value)
		}
		return string(l.name) == partLabel || string(l.name) == model.MetricNameLabel
	})
	slices.SortFunc(labels, func(a, b label) int { return bytes.Compare(a.name, b.name) })
	r.identity = r.identity[:0]
	for _, l := range labels {
		r.identity = append(append(r.identity, l.name...), model.SeparatorByte)
		r.identity = append(append(r.identity, l.value...), model.SeparatorByte)
	}
	s := r.byLabels[string(r.identity)]
	if s == nil {
		identity := string(r.identity)
		s = &series{labels: cutLabels(identity, labels)}
		r.series, r.byLabels[identity] = append(r.series, s), s
	}
	s.rows = append(s.rows, row{p, points})
}

// cutLabels gives the labels as parts of their identity, so that they take no memory of their own.
func cutLabels(identity string, labels []label) labelSet {
	next := func(like []byte) (word string) {
		word, identity = identity[:len(like)], identity[len(like)+1:]
		return word
	}
	set := make(labelSet, len(labels))
	for i, l := range labels {
		set[i] = model.LabelPair{Name: model.LabelName(next(l.name)), Value: model.LabelValue(next(l.value))}
	}
	return set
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
