package replay

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxSheetSize holds a month of 5,000 VMs.
const maxSheetSize = 256 << 20

// sheet is a CSV file from its header down, without its empty rows.
type sheet struct {
	separator rune
	header    row
	rows      []row
}

type row struct {
	line  int
	cells []string
}

// readSheet takes for the header the first line that has the named columns, and from it the separator.
func readSheet(r io.Reader, names ...string) (*sheet, error) {
	data, err := io.ReadAll(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxSheetSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxSheetSize {
		return nil, fmt.Errorf("it is larger than %d MiB; replay a shorter time", maxSheetSize>>20)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	above, offset := 0, 0
	for line := range strings.Lines(text) {
		for _, separator := range ",;\t|" {
			if isHeader(line, separator, names) {
				s := &sheet{separator: separator}
				// Blank lines in place of the title keep the lines' numbers.
				return s, s.read(strings.Repeat("\n", above) + text[offset:])
			}
		}
		above, offset = above+1, offset+len(line)
	}
	return nil, fmt.Errorf("no line is a header with the columns %s; it must be a CSV file that has one", strings.Join(names, ", "))
}

func newCSV(text string, separator rune) *csv.Reader {
	r := csv.NewReader(strings.NewReader(text))
	// Trimming would swallow the tab after an empty cell.
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = separator, -1, separator != '\t'
	return r
}

func isHeader(line string, separator rune, names []string) bool {
	cells, err := newCSV(line, separator).Read()
	return err == nil && !slices.ContainsFunc(names, func(name string) bool {
		return !slices.ContainsFunc(cells, func(cell string) bool { return columnName(cell) == columnName(name) })
	})
}

var wordBreaks = strings.NewReplacer("_", "", " ", "", "\u00a0", "", "(", "", ")", "")

// columnName makes "Memory (GiB)" and "memory_gib" the same.
func columnName(cell string) string {
	return wordBreaks.Replace(strings.ToLower(strings.TrimSpace(cell)))
}

func (s *sheet) read(text string) error {
	for reader := newCSV(text, s.separator); ; {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			s.header, s.rows = s.rows[0], s.rows[1:]
			return nil
		}
		if err != nil {
			return err
		}
		for i := range cells {
			cells[i] = strings.TrimSpace(cells[i])
		}
		if line, _ := reader.FieldPos(0); filled(cells) > 0 {
			s.rows = append(s.rows, row{line, cells})
		}
	}
}

// filled counts the cells up to the last that is not empty.
func filled(cells []string) int {
	n := len(cells)
	for n > 0 && cells[n-1] == "" {
		n--
	}
	return n
}

// checkWidth allows for the empty cells that a spreadsheet leaves to the right of a table.
func (s *sheet) checkWidth(r row) error {
	if want := filled(s.header.cells); len(r.cells) < want || filled(r.cells) > want {
		return fmt.Errorf("the row has %d cells and the header %d; give every column a cell, an empty one for a gap", max(min(len(r.cells), want), filled(r.cells)), want)
	}
	return nil
}

var (
	decimal = regexp.MustCompile(`^[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?$`)
	grouped = regexp.MustCompile(`^[1-9]\d{0,2}[.,]\d{3}$`)
)

// number takes a point or a comma for the decimal mark.
func number(cell string) (float64, error) {
	if !decimal.MatchString(cell) {
		return 0, strconv.ErrSyntax
	}
	return strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
}

// mayBeThousands is true of 1,024 in a file of commas, and of 1.024 in one of semicolons.
func (s *sheet) mayBeThousands(cell string) bool {
	return grouped.MatchString(cell) && strings.Contains(cell, ",") != (s.separator == ';')
}
