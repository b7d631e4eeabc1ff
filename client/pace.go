package client

import (
	"math"
	"time"
)

// maxGrowth keeps one burst from claiming a range that would take years to use.
const maxGrowth = 8

// pace follows how fast a handle is used, and sizes its ranges to match.
type pace struct {
	pinned int64 // the size of every range, or 0
	floor  int64 // the sequence's range size
	grows  bool
	// span is how long a whole range must last for what is left at the prefetch to
	// last the runway.
	span float64

	previous, latest mark // the last two fetches
}

// mark is how many IDs had been issued at some time.
type mark struct {
	at     time.Time
	issued uint64
}

func newPace(options sequenceOptions, rangeSize int64, grows bool) pace {
	p := pace{floor: rangeSize, grows: grows, span: options.runway.Seconds() / (1 - options.prefetchAt)}
	if options.rangeSize != nil {
		p.pinned = *options.rangeSize
	}
	return p
}

func (p *pace) begin(now time.Time) {
	p.previous, p.latest = mark{at: now}, mark{at: now}
}

// nextSize is the count to ask for now. Zero asks for the sequence's range size.
// The cluster cuts a count down to the sequence's maximum.
func (p *pace) nextSize(now time.Time, issued, currentSize uint64) int64 {
	p.previous, p.latest = p.latest, mark{now, issued}
	if p.pinned != 0 || !p.grows {
		return p.pinned
	}
	size := int64(min(p.rate(now, issued)*p.span, float64(currentSize)*maxGrowth, maxBlockSize))
	if size <= p.floor {
		return 0
	}
	return size
}

// rate is in IDs a second, since the last fetch but one.
func (p *pace) rate(now time.Time, issued uint64) float64 {
	return float64(issued-p.previous.issued) / max(now.Sub(p.previous.at), time.Nanosecond).Seconds()
}

// runway is how long the IDs in hand last at that rate.
func (p *pace) runway(now time.Time, issued, inHand uint64) time.Duration {
	if inHand == 0 {
		return 0
	}
	if runway := float64(inHand) / p.rate(now, issued) * float64(time.Second); runway < math.MaxInt64 {
		return time.Duration(runway)
	}
	return math.MaxInt64
}
