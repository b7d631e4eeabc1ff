package check

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/allot-ids/allot/rangealloc"
	"github.com/allot-ids/allot/tests/chaos/history"
)

func span(began, ended time.Duration) history.Span { return history.Span{Began: began, Ended: ended} }

func grant(caller, cluster string, first, last int64, began, ended time.Duration) history.Grant {
	return history.Grant{
		Span: span(began, ended), Caller: caller, Sequence: "orders", Cluster: cluster,
		Range: rangealloc.Range{First: first, Last: last, Increment: 1},
	}
}

// sound has a fault from 100 to 200, and IDs 1000 to 1999 granted from 0 to 1000.
func sound() history.History {
	h := history.History{Faults: []history.Fault{{Span: span(100, 200), Name: "kill"}}}
	for i := range int64(50) {
		at, id := time.Duration(20*i), 1000+20*i
		h.Grants = append(h.Grants, grant("raw", "A", id, id+9, at, at+5), grant("sdk", "", id+10, id+19, at+10, at+15))
	}
	return h
}

func TestASoundHistoryPassesAndIsCounted(t *testing.T) {
	figures, err := Judge(sound())
	if err != nil || figures.Grants != 100 || figures.IDs != 1000 || figures.Overlaps != 0 || figures.Faults["kill"] != 1 {
		t.Errorf("got %+v, %v", figures, err)
	}
}

func TestEachFlawBreaksItsRuleAndNoOther(t *testing.T) {
	type change func(*history.History)
	add := func(grants ...history.Grant) change {
		return func(h *history.History) { h.Grants = append(h.Grants, grants...) }
	}
	refuse := func(reason, provokes rangealloc.Reason, at time.Duration) change {
		return func(h *history.History) {
			h.Faults[0].Provokes = provokes
			h.Refusals = []history.Refusal{{Span: span(at, at+1), Reason: reason}}
		}
	}
	keep := func(wanted func(history.Grant) bool) change {
		return func(h *history.History) {
			h.Grants = slices.DeleteFunc(h.Grants, func(g history.Grant) bool { return !wanted(g) })
		}
	}
	other := grant("raw", "A", 1000, 1009, 2000, 2001)
	other.Sequence = "invoices"

	for name, c := range map[string]struct {
		change change
		want   error
	}{
		"one shared ID":                {add(grant("sdk", "", 2000, 2010, 2000, 2001), grant("raw", "A", 2010, 2020, 2000, 2001)), ErrOverlap},
		"a range inside another":       {add(grant("raw", "A", 2000, 2999, 2000, 2001), grant("sdk", "", 2500, 2501, 2000, 2001)), ErrOverlap},
		"one ID in two sequences":      {add(other), nil},
		"concurrent grants, any order": {add(grant("raw", "A", 3000, 3000, 2000, 2002), grant("sdk", "A", 2500, 2500, 2002, 2003)), nil},
		"a later grant that is lower":  {add(grant("raw", "A", 3000, 3000, 2000, 2001), grant("sdk", "A", 2500, 2500, 2002, 2003)), ErrOrder},
		"lower IDs from memory":        {add(grant("raw", "A", 3000, 3000, 2000, 2001), grant("sdk", "", 2500, 2500, 2002, 2003)), nil},
		"an SDK whose IDs fall":        {add(grant("sdk", "", 5, 5, 2000, 2001)), ErrFell},
		"an old majority within the margin": {
			add(grant("sdk", "B", 9000, 9000, 2000, 2001), grant("raw", "A", 2500, 2500, 2002, 2003)), nil,
		},
		"an old majority past the margin": {
			add(grant("sdk", "B", 9000, 9000, 2000, 2001), grant("raw", "A", 9500, 9500, 2002, 2003)), ErrDescent,
		},
		"a caller that goes back": {add(grant("raw", "B", 9000, 9000, 2000, 2001), grant("raw", "A", 2500, 2500, 2002, 2003)), ErrFell},
		"a provoked refusal":      {refuse(rangealloc.ErrWrongCluster, rangealloc.ErrWrongCluster, 150), nil},
		"a refusal after a fault": {refuse(rangealloc.ErrWrongCluster, rangealloc.ErrWrongCluster, 300), ErrRefused},
		"a rewind":                {refuse(rangealloc.ErrRewound, rangealloc.ErrWrongCluster, 150), ErrRefused},
		"only the ranges in hand": {keep(func(g history.Grant) bool { return g.Caller == "raw" || g.Began < 240 }), ErrStalled},
		"no grant between faults": {func(h *history.History) { h.Faults = append(h.Faults, history.Fault{Span: span(210, 300)}) }, ErrStalled},
		"no fault":                {func(h *history.History) { h.Faults = nil }, ErrTooLittle},
		"few grants":              {keep(func(g history.Grant) bool { return g.Began < 300 }), ErrTooLittle},
		"no SDK traffic":          {keep(func(g history.Grant) bool { return g.Caller == "raw" }), ErrTooLittle},
	} {
		t.Run(name, func(t *testing.T) {
			h := sound()
			c.change(&h)
			figures, err := Judge(h)
			for _, rule := range rules {
				if errors.Is(err, rule.broken) != errors.Is(c.want, rule.broken) {
					t.Fatalf("got %v, want %v", err, c.want)
				}
			}
			if (figures.Overlaps > 0) != errors.Is(c.want, ErrOverlap) {
				t.Errorf("counted %d overlaps", figures.Overlaps)
			}
		})
	}
}
