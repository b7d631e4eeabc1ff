// Package rangealloc holds allot's rules: what a sequence is, and which range it
// grants next. It has no I/O and no clock, and a method that refuses leaves its
// receiver as it was.
//
// The JSON names of its types are part of the stored formats.
package rangealloc

// Range holds First, First+Increment, and so on up to and including Last.
type Range struct {
	First     int64 `json:"first,string"`
	Last      int64 `json:"last,string"`
	Increment int64 `json:"increment,string"`
}

// Len is the number of IDs in r. It can be 2^63.
func (r Range) Len() uint64 {
	return uint64((r.Last-r.First)/r.Increment) + 1
}

// At is the ID at position i, which must be below Len.
func (r Range) At(i uint64) int64 {
	return r.First + int64(i)*r.Increment
}

// Valid tells whether r holds at least one ID, none negative, and ends on its stride.
func (r Range) Valid() bool {
	return r.Increment > 0 && r.First >= 0 && r.Last >= r.First && (r.Last-r.First)%r.Increment == 0
}

// prefix is the first n IDs of r, for n from 1 to Len.
func (r Range) prefix(n uint64) Range {
	r.Last = r.At(n - 1)
	return r
}
