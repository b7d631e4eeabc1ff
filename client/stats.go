package client

import (
	"math"
	"time"
)

// Stats describe a handle at one moment.
type Stats struct {
	// Sequence is the name of the sequence.
	Sequence string
	// InHand is how many IDs the handle can issue without the cluster.
	InHand uint64
	// Runway is how long those last at the recent rate. With IDs in hand and no
	// recent use, it is the longest Duration.
	Runway time.Duration
	// Issued counts the IDs handed out, with the whole of each cursor's block.
	Issued uint64
	// Grants counts the ranges received.
	Grants uint64
	// Stalls counts the times that a caller had to wait for the cluster.
	Stalls uint64
	// LastError is why the latest attempt to fetch failed. A grant clears it.
	LastError error
}

// Stats may be called at any time, also after Close.
func (s *Sequence) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	b := s.current.Load()
	used := b.used()
	stats := s.stats
	stats.Sequence, stats.Issued, stats.InHand = s.name, s.retired+used, b.size-used
	if s.spare != nil {
		stats.InHand += s.spare.size
	}
	if stats.InHand > 0 {
		stats.Runway = math.MaxInt64
		if runway := float64(stats.InHand) / s.pace.rate(time.Now(), stats.Issued) * float64(time.Second); runway < math.MaxInt64 {
			stats.Runway = time.Duration(runway)
		}
	}
	return stats
}
