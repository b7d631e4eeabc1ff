package rangealloc

import (
	"fmt"
	"strings"
)

// Reason is why a request was refused. errors.Is finds it in the error, and its
// value travels over the wire.
type Reason string

// The reasons for which the rules refuse a request.
const (
	ErrInvalid      Reason = "invalid"
	ErrNotFound     Reason = "not_found"
	ErrExhausted    Reason = "exhausted"
	ErrRewound      Reason = "rewound"
	ErrWrongCluster Reason = "wrong_cluster"
	ErrLimit        Reason = "limit_reached"
	ErrNoWorker     Reason = "no_free_worker"
	ErrLeaseLost    Reason = "lease_lost"
	ErrClock        Reason = "wrong_clock"
	// ErrPrecondition refuses an operation that the cluster's state rules out.
	ErrPrecondition Reason = "precondition"
	// ErrNotReady says that nothing was done, and that a later try may succeed.
	ErrNotReady Reason = "not_ready"
)

func (r Reason) Error() string { return strings.ReplaceAll(string(r), "_", " ") }

// Errorf returns an error that matches r and reads as the formatted text alone.
func (r Reason) Errorf(format string, args ...any) error {
	return &refusal{reason: r, message: fmt.Sprintf(format, args...)}
}

type refusal struct {
	reason  Reason
	message string
}

func (e *refusal) Error() string { return e.message }
func (e *refusal) Unwrap() error { return e.reason }
