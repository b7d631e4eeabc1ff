// Package hcslog lets the SDK, which logs through log/slog, write to a process's hclog.
package hcslog

import (
	"context"
	"log/slog"

	"github.com/hashicorp/go-hclog"
)

// New returns a slog.Logger that writes to log.
func New(log hclog.Logger) *slog.Logger { return slog.New(handler{log}) }

type handler struct{ log hclog.Logger }

func (h handler) Enabled(_ context.Context, level slog.Level) bool {
	return levelOf(level) >= h.log.GetLevel()
}

func (h handler) Handle(_ context.Context, record slog.Record) error {
	var pairs []any
	for attr := range record.Attrs {
		pairs = append(pairs, attr.Key, attr.Value.Resolve().Any())
	}
	h.log.Log(levelOf(record.Level), record.Message, pairs...)
	return nil
}

func (h handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		h.log = h.log.With(attr.Key, attr.Value.Resolve().Any())
	}
	return h
}

func (h handler) WithGroup(name string) slog.Handler { return handler{h.log.Named(name)} }

// levelOf uses that slog's levels are 4 apart, and hclog's 1.
func levelOf(level slog.Level) hclog.Level {
	return min(max(hclog.Info+hclog.Level(level/4), hclog.Trace), hclog.Error)
}
