package sheet

import (
	"fmt"
	"io"
	"time"

	"golang.org/x/time/rate"
)

// Report tells a person how an import goes.
type Report struct {
	// Added and Present count the rows that were new, and those that the database had.
	Added, Present int

	bad      int
	out      io.Writer
	progress rate.Sometimes
}

// NewReport writes progress and problems to out.
func NewReport(out io.Writer) *Report {
	return &Report{out: out, progress: rate.Sometimes{Interval: time.Second}}
}

// Bad names a line that is not loaded.
func (r *Report) Bad(line int, err error) {
	r.bad++
	r.Note(line, err.Error())
}

// Note says something of a line.
func (r *Report) Note(line int, text string) { fmt.Fprintf(r.out, "line %d: %s\n", line, text) }

// Progress shows the counts, at most once a second.
func (r *Report) Progress(line int) {
	r.progress.Do(func() { fmt.Fprintf(r.out, "read %d lines: %s\n", line, r) })
}

func (r *Report) String() string {
	return fmt.Sprintf("%d imported, %d already there, %d bad", r.Added, r.Present, r.bad)
}

// Finish returns an error unless every row of the file is in the database.
func (r *Report) Finish(file *Reader) error {
	if file.lines.guessed > 0 {
		r.Note(file.lines.guessed, "not UTF-8, so such lines were read as Windows-1252; check their accents")
	}
	if err := file.Err(); err != nil || r.bad == 0 {
		return err
	}
	return fmt.Errorf("not every line was loaded: correct the %d named above, and import again", r.bad)
}
