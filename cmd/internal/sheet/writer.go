package sheet

import (
	"bufio"
	"io"
	"regexp"
	"strings"
)

// formula matches a cell that a spreadsheet would compute. It also matches one with
// apostrophes before that, so that adding one can be undone.
var formula = regexp.MustCompile(`^'*[\p{Cc}\p{Z}]*[-=+@＝＋－＠]`)

// Writer writes cells that a spreadsheet takes as text, and a Reader as they were.
type Writer struct{ out *bufio.Writer }

// NewWriter returns a Writer, which must be flushed.
func NewWriter(w io.Writer) Writer { return Writer{bufio.NewWriter(w)} }

// Write writes a row. It changes cells.
func (w Writer) Write(cells ...string) error {
	for i, cell := range cells {
		cells[i] = escape(cell)
	}
	_, err := w.out.WriteString(strings.Join(cells, ",") + "\n")
	return err
}

// Flush writes what is buffered.
func (w Writer) Flush() error { return w.out.Flush() }

// escape quotes a cell that holds any separator, where encoding/csv minds only its own. A
// spreadsheet that splits at semicolons and tabs too would find a formula in "a;=b".
func escape(cell string) string {
	if formula.MatchString(cell) {
		cell = "'" + cell
	}
	if strings.ContainsAny(cell, separators+"\"\r\n") || cell != strings.TrimSpace(cell) {
		return `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
	}
	return cell
}

func unescape(cell string) string {
	if rest, marked := strings.CutPrefix(cell, "'"); marked && formula.MatchString(rest) {
		return rest
	}
	return cell
}
