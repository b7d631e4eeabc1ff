// Package poll keeps a copy of something current: at an interval, and at once for a caller that asks.
package poll

import (
	"context"
	"log/slog"
	"sync"
	"time"
)

// Poller runs a refresh, one at a time.
type Poller struct {
	refresh func(context.Context) error
	asked   chan struct{}

	mu   sync.Mutex
	next *round
}

type round struct {
	done chan struct{}
	err  error
}

// New returns a Poller that does nothing until Run.
func New(refresh func(context.Context) error) *Poller {
	return &Poller{refresh: refresh, asked: make(chan struct{}, 1), next: &round{done: make(chan struct{})}}
}

// Run refreshes at once, and then until ctx ends. It logs the first of a series of failures.
func (p *Poller) Run(ctx context.Context, interval time.Duration, log *slog.Logger) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for failing := false; ctx.Err() == nil; {
		p.mu.Lock()
		this := p.next
		p.next = &round{done: make(chan struct{})}
		p.mu.Unlock()
		if this.err = p.refresh(ctx); this.err != nil && !failing && ctx.Err() == nil {
			log.Warn("failing; trying on", "error", this.err)
		}
		failing = this.err != nil
		close(this.done)
		select {
		case <-ticker.C:
		case <-p.asked:
		case <-ctx.Done():
		}
	}
}

// Sync waits for a refresh that begins after the call. Callers that wait together share one.
func (p *Poller) Sync(ctx context.Context) error {
	p.mu.Lock()
	awaited := p.next
	p.mu.Unlock()
	select {
	case p.asked <- struct{}{}:
	default:
	}
	select {
	case <-awaited.done:
		return awaited.err
	case <-ctx.Done():
		return ctx.Err()
	}
}
