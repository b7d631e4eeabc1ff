package rangealloc

import "math"

// Resume prepares a sequence from a backup or a survivor, which cannot know what
// was leased after it. It skips margin IDs, or all that are left.
func (s *Sequence) Resume(margin uint64) {
	if s.Rewound != nil {
		s.skipPast(*s.Rewound)
		s.Rewound = nil
	}
	// The skip is not cut off at Max, which may have been raised in the lost time.
	if s.Next <= math.MaxInt64 && margin > 0 {
		rest := Range{int64(s.Next), math.MaxInt64, s.Increment}
		s.skipPast(rest.At(min(margin, rest.Len()) - 1))
	}
}
