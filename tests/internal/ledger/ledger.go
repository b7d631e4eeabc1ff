// Package ledger finds IDs that were issued twice. It keeps runs of consecutive
// IDs, so its size follows the number of grants and not that of IDs.
package ledger

import (
	"cmp"
	"slices"
)

// Run is every ID from First to Last. IDs are never negative.
type Run struct{ First, Last int64 }

func (r Run) size() uint64 { return uint64(r.Last-r.First) + 1 }

// Ledger is what one goroutine was given. The zero value is empty.
type Ledger []Run

// Add records one ID.
func (l *Ledger) Add(id int64) {
	if n := len(*l); n > 0 && (*l)[n-1].Last == id-1 {
		(*l)[n-1].Last = id
		return
	}
	*l = append(*l, Run{id, id})
}

// Report is the outcome of an audit.
type Report struct {
	// IDs counts all that were recorded, and Duplicates those among them that
	// repeat another.
	IDs, Duplicates uint64
	Lowest, Highest int64
	// Overlaps holds the IDs that were repeated, in order.
	Overlaps []Run
}

// Audit looks for duplicates, within the ledgers and between them.
func Audit(ledgers ...Ledger) Report {
	runs := slices.Concat(ledgers...)
	if len(runs) == 0 {
		return Report{}
	}
	slices.SortFunc(runs, func(a, b Run) int { return cmp.Compare(a.First, b.First) })
	report := Report{Lowest: runs[0].First, Highest: -1}
	for _, run := range runs {
		report.IDs += run.size()
		if run.First <= report.Highest {
			overlap := Run{run.First, min(run.Last, report.Highest)}
			report.Duplicates += overlap.size()
			report.Overlaps = append(report.Overlaps, overlap)
		}
		report.Highest = max(report.Highest, run.Last)
	}
	return report
}
