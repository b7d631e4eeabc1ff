package transfer

import (
	"testing"

	"github.com/allot-ids/allot/cmd/shortener/internal/link"
)

func TestTimesAreReadUnlessTheyCouldBeTwoDays(t *testing.T) {
	for want, texts := range map[string][]string{
		"2024-03-04T15:20:00Z": {
			"2024-03-04T15:20:00.000Z", "2024-03-04T16:20:00+01:00", "2024-03-04 16:20:00+01", "2024-03-04 16:20:00 +0100", "2024-03-04 15:20:00 UTC",
			"2024/3/4 15:20", "04.03.2024 15:20:00", "4 Mar 2024 15:20", "March 4, 2024 3:20 PM",
		},
		"2024-03-04T00:00:00Z":     {"2024-03-04", "04-Mar-2024"},
		"1970-01-01T00:00:00.001Z": {"1970-01-01", "1900-01-01"},
		"":                         {"03/04/2024", "03-04-2024", "4.3.24", "45355", "2024-02-30", "2024-03-04 15:20:00 CET", "9999-12-31T23:00:00-05:00"},
	} {
		for _, text := range texts {
			if got, err := parseTime("expiresAt", text); got.String() != want || (err != nil) != (want == "") {
				t.Errorf("%q gives %q, %v, want %q", text, got, err, want)
			}
		}
	}
}

func TestCellsAreReadAsOtherToolsWriteThem(t *testing.T) {
	want := link.Link{Code: "b", URL: "https://example.com/", Title: "a b", Redirect: 301}
	for _, c := range []struct {
		column int
		cell   string
		good   bool
	}{
		{codeColumn, " b ", true},
		{codeColumn, "https://s.example/b/", true},
		{codeColumn, "s.example/b", true},
		{codeColumn, "https://s.example", false},
		{codeColumn, "https://s.example/a/b", false},
		{codeColumn, "a/b", false},
		{titleColumn, "a\nb", true},
		{redirectColumn, "301.0", true},
		{redirectColumn, "301.5", false},
		{redirectColumn, "NaN", false},
		{createdColumn, "03/04/2024", true},
		{expiresColumn, "03/04/2024", false},
		{expiresColumn, "null", true},
		{deletedColumn, "yes", false},
	} {
		cells := []string{"b", want.URL, want.Title, "301", "", "", "", ""}
		cells[c.column] = c.cell
		if got, err := parseRow(cells, link.Site{}); (err == nil) != c.good || c.good && got != want {
			t.Errorf("%+v gives %+v, %v", c, got, err)
		}
	}
}
