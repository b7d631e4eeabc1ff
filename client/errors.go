package client

import (
	"errors"

	"github.com/allot-ids/allot/internal/remote"
	"github.com/allot-ids/allot/internal/wire"
	"github.com/allot-ids/allot/rangealloc"
)

// Tell these apart with errors.Is.
var (
	// ErrNotFound says that the sequence was never created, or was deleted.
	ErrNotFound error = rangealloc.ErrNotFound
	// ErrExhausted says that every ID up to the sequence's maximum is taken, or
	// that a Snowflake layout has run out.
	ErrExhausted error = rangealloc.ErrExhausted
	// ErrInvalid says that a name, a setting or an option cannot work.
	ErrInvalid error = rangealloc.ErrInvalid
	// ErrWrongCluster says that the endpoints now lead to a cluster that does not
	// descend from the one that the client has used.
	ErrWrongCluster error = rangealloc.ErrWrongCluster
	// ErrRewound says that the cluster is behind an ID that the client has seen.
	// An operator should advance the sequence at once: callers that have seen
	// less are still served, and may be given IDs again.
	ErrRewound error = rangealloc.ErrRewound
	// ErrClock says that a Snowflake handle's clock has stepped back, or is too far
	// from the leader's. It lasts until the clock is right again.
	ErrClock error = rangealloc.ErrClock
	// ErrNoWorker says that all of a Snowflake sequence's workers are leased.
	ErrNoWorker error = rangealloc.ErrNoWorker
	// ErrUnauthenticated says that the client has no token, or one that is unknown or revoked.
	ErrUnauthenticated error = wire.ErrUnauthenticated
	// ErrDenied says that the token is not for that sequence.
	ErrDenied error = wire.ErrDenied
	// ErrUnavailable says that the context ended before the cluster answered. The
	// error also matches the context's.
	ErrUnavailable = remote.ErrUnavailable
	// ErrClosed says that the handle or the client was closed.
	ErrClosed = errors.New("the allot client or handle is closed")
)
