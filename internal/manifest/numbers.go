package manifest

import (
	"bytes"
	"errors"
	"regexp"

	"github.com/go-json-experiment/json/jsontext"
)

// absurdNumber matches what resource.ParseQuantity may take hours over, as it works out every digit.
var absurdNumber = regexp.MustCompile(`^[+-]?([0-9.]{101}|[0-9.]*[eE][+-]?0*[1-9][0-9]{3,}$)`)

var errAbsurdNumber = errors.New("the number is over the limit of 100 digits, or of 3 in its exponent")

// absurdMask is a string that no field for a number or a quantity accepts.
const absurdMask = "(absurd number)"

// maskAbsurdNumbers returns data with absurdMask in place of each absurd number, or nil if it has none.
// They cannot be refused on sight: "12e45678" is also a fine name or hash.
func maskAbsurdNumbers(data []byte) []byte {
	var masked []byte
	var copied int64
	for tokens := newTokenizer(data, jsontext.AllowDuplicateNames(true)); ; {
		if kind := tokens.PeekKind(); kind != '"' && kind != '0' {
			if _, err := tokens.ReadToken(); err != nil {
				break // at the end, or at a fault that decoding reports
			}
			continue
		}
		within, count := tokens.StackIndex(tokens.StackDepth())
		value, err := tokens.ReadValue()
		if err != nil {
			break
		}
		if isKey := within == '{' && count%2 == 0; !isKey && absurdNumber.Match(bytes.TrimSpace(bytes.Trim(value, `"`))) {
			end := tokens.InputOffset()
			masked = append(append(masked, data[copied:end-int64(len(value))]...), `"`+absurdMask+`"`...)
			copied = end
		}
	}
	if masked == nil {
		return nil
	}
	return append(masked, data[copied:]...)
}
