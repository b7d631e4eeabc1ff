package sheet

import (
	"encoding/csv"
	"io"
	"regexp"
	"strings"
)

// formula matches a cell that a spreadsheet would compute. It also matches one with
// apostrophes before that, so that adding one can be undone.
var formula = regexp.MustCompile(`^'*[\s\p{Z}]*[-=+@＝＋－＠]`)

// Writer writes cells that a spreadsheet takes as text, and a Reader as they were.
type Writer struct{ csv *csv.Writer }

// NewWriter returns a Writer, which must be flushed.
func NewWriter(w io.Writer) Writer { return Writer{csv.NewWriter(w)} }

// Write writes a row. It changes cells.
func (w Writer) Write(cells ...string) error {
	for i, cell := range cells {
		if formula.MatchString(cell) {
			cells[i] = "'" + cell
		}
	}
	return w.csv.Write(cells)
}

// Flush writes what is buffered.
func (w Writer) Flush() error {
	w.csv.Flush()
	return w.csv.Error()
}

func unescape(cell string) string {
	if rest, marked := strings.CutPrefix(cell, "'"); marked && formula.MatchString(rest) {
		return rest
	}
	return cell
}
