package kube

import (
	"errors"
	"iter"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

// A wireField is one field of a protobuf message.
type wireField struct {
	number protowire.Number
	// whole includes the tag. body is set for a string or a message.
	whole, body []byte
}

// A wire takes protobuf messages apart without decoding them, and remembers whether any was malformed.
type wire struct{ err error }

func (w *wire) note(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *wire) fields(message []byte) iter.Seq[wireField] {
	return func(yield func(wireField) bool) {
		for len(message) > 0 {
			f, ok := firstField(message)
			if !ok {
				w.note(errors.New("the answer is malformed protobuf"))
			}
			if !ok || !yield(f) {
				return
			}
			message = message[len(f.whole):]
		}
	}
}

func firstField(message []byte) (f wireField, ok bool) {
	number, kind, tagSize := protowire.ConsumeTag(message)
	if tagSize < 0 {
		return f, false
	}
	var size int
	if kind == protowire.BytesType {
		f.body, size = protowire.ConsumeBytes(message[tagSize:])
	} else {
		size = protowire.ConsumeFieldValue(number, kind, message[tagSize:])
	}
	if size < 0 {
		return f, false
	}
	f.number, f.whole = number, message[:tagSize+size]
	return f, true
}

// body returns the first string or message with the number, or nil.
func (w *wire) body(message []byte, number protowire.Number) []byte {
	for f := range w.fields(message) {
		if f.number == number {
			return f.body
		}
	}
	return nil
}

// only appends to out the fields of the message that have one of the numbers.
func (w *wire) only(out, message []byte, numbers ...protowire.Number) []byte {
	for f := range w.fields(message) {
		out = f.appendIf(out, numbers)
	}
	return out
}

func (f wireField) appendIf(out []byte, among []protowire.Number) []byte {
	if slices.Contains(among, f.number) {
		return append(out, f.whole...)
	}
	return out
}

func appendMessage(out []byte, number protowire.Number, message []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(out, number, protowire.BytesType), message)
}
