package client

import (
	"crypto/tls"
	"log/slog"
	"time"

	"github.com/allot-ids/allot/internal/remote"
	"github.com/allot-ids/allot/rangealloc"
)

// Option configures a Client.
type Option func(*clientOptions)

type clientOptions struct {
	credentials remote.Credentials
	log         *slog.Logger
}

// WithToken sends a bearer token with every request.
func WithToken(token string) Option {
	return func(o *clientOptions) { o.credentials.Token = token }
}

// WithTLS uses TLS to every endpoint.
func WithTLS(config *tls.Config) Option {
	return func(o *clientOptions) { o.credentials.TLS = config }
}

// WithLogger reports trouble that callers do not see, such as a prefetch that
// has to wait for the cluster. By default nothing is logged.
func WithLogger(log *slog.Logger) Option {
	return func(o *clientOptions) {
		if log != nil {
			o.log = log
		}
	}
}

// SequenceOption configures a handle.
type SequenceOption func(*sequenceOptions)

type sequenceOptions struct {
	rangeSize  *int64
	runway     time.Duration
	prefetchAt float64
}

// WithRangeSize pins the size of the handle's ranges. The sequence's maximum range
// size still applies.
func WithRangeSize(size int64) SequenceOption {
	return func(o *sequenceOptions) { o.rangeSize = &size }
}

// WithRunway sets the outage that the handle should be able to ride out at its
// recent rate. The default is 10 seconds.
func WithRunway(runway time.Duration) SequenceOption {
	return func(o *sequenceOptions) { o.runway = runway }
}

// WithPrefetchAt sets the share of a range that is used before the next is
// fetched: above 0 and below 1. The default is one half.
func WithPrefetchAt(share float64) SequenceOption {
	return func(o *sequenceOptions) { o.prefetchAt = share }
}

func chooseSequenceOptions(options []SequenceOption) (sequenceOptions, error) {
	o := sequenceOptions{runway: 10 * time.Second, prefetchAt: 0.5}
	for _, option := range options {
		option(&o)
	}
	switch {
	case o.rangeSize != nil && *o.rangeSize < 1:
		return o, rangealloc.ErrInvalid.Errorf("WithRangeSize needs at least 1, not %d", *o.rangeSize)
	case o.runway <= 0:
		return o, rangealloc.ErrInvalid.Errorf("WithRunway needs a positive duration, not %s", o.runway)
	case o.prefetchAt > 0 && o.prefetchAt < 1:
		return o, nil
	}
	return o, rangealloc.ErrInvalid.Errorf("WithPrefetchAt needs a share above 0 and below 1, not %v", o.prefetchAt)
}
