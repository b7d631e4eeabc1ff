package disk

import "fmt"

// The keys that hashicorp/raft keeps in its StableStore.
const (
	keyTerm      = "CurrentTerm"
	keyVoteTerm  = "LastVoteTerm"
	keyCandidate = "LastVoteCand"
)

// SetUint64 implements raft.StableStore.
func (d *Disk) SetUint64(key []byte, value uint64) error {
	switch string(key) {
	case keyTerm:
		if value != d.current().Term {
			// Raft would panic on an error, and take an embedding program with it.
			// There is no need: after a failed write no peer hears from this node.
			_ = d.update(func(r *record) error { r.Term = value; return nil })
		}
	case keyVoteTerm:
		// Raft sets the candidate next, from the same goroutine. Writing the two
		// together keeps a crash from pairing a new term with an old candidate.
		d.voteTerm = value
	default:
		return unknownKey(key)
	}
	return nil
}

// Set implements raft.StableStore.
func (d *Disk) Set(key, value []byte) error {
	if string(key) != keyCandidate {
		return unknownKey(key)
	}
	return d.update(func(r *record) error {
		r.VoteTerm, r.Candidate = d.voteTerm, value
		return nil
	})
}

// GetUint64 implements raft.StableStore.
func (d *Disk) GetUint64(key []byte) (uint64, error) {
	switch string(key) {
	case keyTerm:
		return d.current().Term, nil
	case keyVoteTerm:
		return d.current().VoteTerm, nil
	}
	return 0, unknownKey(key)
}

// Get implements raft.StableStore.
func (d *Disk) Get(key []byte) ([]byte, error) {
	if string(key) != keyCandidate {
		return nil, unknownKey(key)
	}
	return d.current().Candidate, nil
}

func unknownKey(key []byte) error { return fmt.Errorf("unknown Raft key %q", key) }
