package move

import "strconv"

// Figure is a number that is printed beside another.
type Figure struct {
	value, other float64
	decimals     int
}

// Versus returns two numbers that print with at least so many decimals, and with more where they would look equal.
func Versus(a, b float64, decimals int) (first, second Figure) {
	return Figure{a, b, decimals}, Figure{b, a, decimals}
}

func (f Figure) String() string {
	const mostDecimals = 7
	format := func(value float64, decimals int) string { return strconv.FormatFloat(value, 'f', decimals, 64) }
	for decimals := f.decimals; decimals <= mostDecimals; decimals++ {
		if text := format(f.value, decimals); text != format(f.other, decimals) {
			return text
		}
	}
	return format(f.value, f.decimals)
}
