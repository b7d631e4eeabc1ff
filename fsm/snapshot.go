package fsm

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/hashicorp/raft"

	"github.com/allot-ids/allot/rangealloc"
)

// A snapshot is lines of JSON: an opening, the head, each sequence in the order
// of their names, and a SHA-256 of all before it. Only the opening keeps its
// shape in every format.
type (
	opening struct {
		Format    Format `json:"format"`
		Sequences int    `json:"sequences"`
	}
	closing struct {
		Checksum string `json:"checksum"`
	}
)

// Persist implements raft.FSMSnapshot.
func (s *State) Persist(sink raft.SnapshotSink) error {
	if _, err := s.write(sink); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

// Release implements raft.FSMSnapshot.
func (*State) Release() {}

// Digest is the checksum that a snapshot of s would have.
func (s *State) Digest() (string, error) { return s.write(io.Discard) }

func (s *State) write(to io.Writer) (checksum string, err error) {
	out, hash := bufio.NewWriter(to), sha256.New()
	lines := json.NewEncoder(io.MultiWriter(out, hash))
	if err := errors.Join(lines.Encode(opening{s.format, s.sequences.Len()}), lines.Encode(s.head)); err != nil {
		return "", err
	}
	for _, sequence := range s.sequences.Scan {
		if err := lines.Encode(sequence); err != nil {
			return "", err
		}
	}
	checksum = hex.EncodeToString(hash.Sum(nil))
	return checksum, errors.Join(lines.Encode(closing{checksum}), out.Flush())
}

func readState(from io.Reader) (*State, error) {
	state, err := readLines(bufio.NewReader(from))
	if err != nil {
		return nil, fmt.Errorf("snapshot: %w", err)
	}
	return state, nil
}

func readLines(in *bufio.Reader) (*State, error) {
	hash := sha256.New()
	next := func(into any) error {
		line, err := in.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return io.ErrUnexpectedEOF
		} else if err != nil {
			return err
		}
		hash.Write(line)
		return decodeJSON(line, into)
	}

	var first opening
	if err := next(&first); err != nil {
		return nil, err
	}
	if err := first.Format.check(); err != nil {
		return nil, err
	}
	state := newState()
	state.format = first.Format
	if err := next(&state.head); err != nil {
		return nil, err
	}
	for range first.Sequences {
		var sequence rangealloc.Sequence
		if err := next(&sequence); err != nil {
			return nil, err
		}
		if err := sequence.Check(); err != nil {
			return nil, err
		}
		state.put(sequence)
	}

	want, err := json.Marshal(closing{hex.EncodeToString(hash.Sum(nil))})
	if err != nil {
		return nil, err
	}
	rest, err := io.ReadAll(in)
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(rest, append(want, '\n')) {
		return nil, errChecksum
	}
	return state, nil
}
