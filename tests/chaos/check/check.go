// Package check judges a history after its run. It knows nothing of processes,
// networks or clocks.
package check

import (
	"errors"
	"fmt"

	"github.com/allot-ids/allot/tests/chaos/history"
)

// The ways in which a history can be wrong.
var (
	ErrOverlap   = errors.New("IDs were issued twice")
	ErrOrder     = errors.New("a grant is below one that had returned before it began")
	ErrUnordered = errors.New("an ordered ID is below one that had returned before its call began")
	ErrFell      = errors.New("a caller's IDs fell")
	ErrDescent   = errors.New("a new cluster did not resume above the old one")
	ErrRefused   = errors.New("a caller was refused")
	ErrStalled   = errors.New("progress did not resume")
	ErrTooLittle = errors.New("too little happened for the run to mean anything")
)

// rules gives, for each way of being wrong, the function that finds its instances.
var rules = []struct {
	broken error
	find   func(history.History) []string
}{
	{ErrOverlap, overlaps},
	{ErrOrder, disorders},
	{ErrUnordered, misorders},
	{ErrFell, falls},
	{ErrDescent, descents},
	{ErrRefused, refusals},
	{ErrStalled, stalls},
	{ErrTooLittle, shortfalls},
}

// Figures are the size of one run, or of several.
type Figures struct {
	Faults   map[string]int
	Grants   int
	IDs      uint64
	Overlaps int
}

// Judge applies every rule. The error matches each that was broken.
func Judge(h history.History) (Figures, error) {
	figures := Figures{Faults: map[string]int{}, Grants: len(h.Grants)}
	for _, fault := range h.Faults {
		figures.Faults[fault.Name]++
	}
	for _, grant := range h.Grants {
		figures.IDs += grant.Len()
	}
	var verdict error
	for _, rule := range rules {
		found := rule.find(h)
		if errors.Is(rule.broken, ErrOverlap) {
			figures.Overlaps = len(found)
		}
		if len(found) > 0 {
			verdict = errors.Join(verdict, fmt.Errorf("%w (%d in all): %s", rule.broken, len(found), found[0]))
		}
	}
	return figures, verdict
}

// groupBy keeps the grants of each group in their order.
func groupBy(grants []history.Grant, key func(*history.Grant) string) map[string][]*history.Grant {
	groups := map[string][]*history.Grant{}
	for i := range grants {
		name := key(&grants[i])
		groups[name] = append(groups[name], &grants[i])
	}
	return groups
}
