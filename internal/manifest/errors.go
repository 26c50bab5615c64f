package manifest

import "errors"

// Error is a fault in one document.
type Error struct {
	Document Document
	// Err names the field at fault, if there is one, but not the document.
	Err error
}

func (e *Error) Error() string { return e.Document.String() + ": " + e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// Wrap returns err with the file and the object in front.
func (d Document) Wrap(err error) error { return &Error{d, err} }

// Causes returns each fault in an error from Decode or DecodeStrict, without the document's name.
func Causes(err error) []error {
	var causes []error
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			causes = append(causes, Causes(err)...)
		}
	} else if fault, ok := errors.AsType[*Error](err); ok {
		causes = append(causes, fault.Err)
	} else if err != nil {
		causes = append(causes, err)
	}
	return causes
}
