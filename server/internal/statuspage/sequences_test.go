package statuspage

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/allot-ids/allot/rangealloc"
)

func everything(string) bool { return true }

func sequence(t *testing.T, name string, settings rangealloc.Settings) rangealloc.Sequence {
	t.Helper()
	s, err := rangealloc.New(name, settings)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestListingIsBoundedAndSearchableAtTheLimitOfSequences(t *testing.T) {
	all := make([]rangealloc.Sequence, 100_000)
	blank := sequence(t, "s", rangealloc.Settings{Max: new(int64(len(all)))})
	for i := range all {
		all[i] = blank
		all[i].Name, all[i].Next = fmt.Sprintf("s%05d", i), uint64(i+1)
	}
	all[len(all)-1].Name = "s" // a part of every other name

	for name, test := range map[string]struct {
		query
		total, matched int
		first, last    string
	}{
		"fullest first":   {query{everything, "", true}, 100_000, 100_000, "s", "s99950"},
		"in any case":     {query{everything, "S123", false}, 100_000, 100, "s12300", "s12349"},
		"in the middle":   {query{everything, "54321", false}, 100_000, 1, "s54321", "s54321"},
		"the exact name":  {query{everything, "s", false}, 100_000, 100_000, "s", "s00048"},
		"only those seen": {query{func(name string) bool { return strings.HasPrefix(name, "s7777") }, "", true}, 10, 10, "s77779", "s77770"},
	} {
		got := test.list(slices.Values(all), time.Now())
		if got.Total != test.total || got.Matched != test.matched || len(got.Rows) != min(test.matched, maxRows) {
			t.Fatalf("%s: %d rows of %d among %d, want %d among %d", name, len(got.Rows), got.Matched, got.Total, test.matched, test.total)
		}
		if first, last := got.Rows[0].Name, got.Rows[len(got.Rows)-1].Name; first != test.first || last != test.last {
			t.Errorf("%s: rows from %s to %s, want from %s to %s", name, first, last, test.first, test.last)
		}
	}
}

func TestLayoutsOfTheClusterAreBounded(t *testing.T) {
	many := slices.Repeat([]rangealloc.Sequence{sequence(t, "events", rangealloc.Settings{Kind: rangealloc.Snowflake})}, 2*maxRows)
	if got := (query{sees: everything}).list(slices.Values(many), time.Now()); len(got.Layouts) != maxRows {
		t.Errorf("got %d layouts, want %d", len(got.Layouts), maxRows)
	}
}

func TestRowsKeepBigNumbersAsStrings(t *testing.T) {
	spent := sequence(t, "spent", rangealloc.Settings{Start: new(int64(0))})
	if err := spent.Advance(math.MaxInt64); err != nil {
		t.Fatal(err)
	}
	for want, s := range map[string]rangealloc.Sequence{
		`"used":0,"counter":{"next":"9007199254740993","granted":"0","remaining":"9214364837600034815"`: sequence(t, "big", rangealloc.Settings{Start: new(int64(1<<53 + 1))}),
		`"used":1,"counter":{"granted":"9223372036854775808","remaining":"0"`:                           spent,
		`"epochMs":"1767225600000"},"workers":1024,"workersInUse":0,"end":"2095-09-07T15:47:35.552Z"`:   sequence(t, "events", rangealloc.Settings{Kind: rangealloc.Snowflake}),
	} {
		if got, err := json.Marshal(rowOf(&s, time.Now())); err != nil || !strings.Contains(string(got), want) {
			t.Errorf("got %s with error %v, want it to hold %s", got, err, want)
		}
	}
}

func TestEveryPresetIsALayout(t *testing.T) {
	for _, preset := range presets() {
		if err := preset.Layout.Check(); err != nil {
			t.Errorf("%s: %v", preset.Name, err)
		}
	}
}
