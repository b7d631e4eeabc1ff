package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/allot-ids/allot/internal/wire"
)

// printer writes results to stdout and notes to stderr. The buffer remembers a
// failed write, so only the flush needs checking.
type printer struct {
	json  bool
	out   *bufio.Writer
	notes io.Writer
}

// during points p at cmd's streams, calls run, and flushes.
func (p *printer) during(cmd *cobra.Command, run func() error) error {
	p.out, p.notes = bufio.NewWriter(cmd.OutOrStdout()), cmd.ErrOrStderr()
	return cmp.Or(run(), p.out.Flush())
}

func (p *printer) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(p.out, format, args...)
}

// notef tells the operator something that is no part of the result.
func (p *printer) notef(format string, args ...any) {
	_ = p.out.Flush()
	_, _ = fmt.Fprintf(p.notes, format+"\n", args...)
}

// resultf prints a line of text, or with --json the value.
func (p *printer) resultf(value any, format string, args ...any) error {
	if p.json {
		return p.encode(value)
	}
	p.printf(format+"\n", args...)
	return nil
}

// table prints rows in columns, with a dash for an empty cell.
func (p *printer) table(rows [][]any) error {
	var text strings.Builder
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = cmp.Or(fmt.Sprint(cell), "-")
		}
		text.WriteString(strings.Join(cells, "\t") + "\n")
	}
	columns := tabwriter.NewWriter(p.out, 0, 0, 2, ' ', 0)
	_, err := io.WriteString(columns, text.String())
	return cmp.Or(err, columns.Flush())
}

// encode prints value as one line of JSON, a message just as the API sends it.
func (p *printer) encode(value any) error {
	if message, ok := value.(proto.Message); ok {
		value = apiJSON{message}
	}
	encoder := json.NewEncoder(p.out)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

type apiJSON struct{ message proto.Message }

func (a apiJSON) MarshalJSON() ([]byte, error) { return wire.JSON("json").Marshal(a.message) }

// listed is the JSON object that holds messages under key.
func listed[M proto.Message](key string, messages []M) map[string][]apiJSON {
	list := make([]apiJSON, len(messages))
	for i, message := range messages {
		list[i] = apiJSON{message}
	}
	return map[string][]apiJSON{key: list}
}
