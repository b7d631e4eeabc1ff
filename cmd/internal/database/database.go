// Package database gives a service one way to talk to SQLite and to PostgreSQL: the same
// SQL with $1 parameters, versioned migrations, deadlines, and a circuit breaker.
package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/sony/gobreaker/v2"
)

var (
	// ErrUnavailable says that the database failed. A write may still have been made.
	ErrUnavailable = errors.New("the database is unavailable")
	// ErrNotTried comes with ErrUnavailable when the circuit breaker is open. Nothing was written.
	ErrNotTried = gobreaker.ErrOpenState
	// ErrNoRow says that a query for one row found none.
	ErrNoRow = sql.ErrNoRows
)

// Config says where a service's database is.
type Config struct {
	Service string
	// Migrations are the service's own; see migrate.
	Migrations []string
	// URL names a PostgreSQL database. Without one, it is SQLite in Dir.
	URL, Dir string
	// Own takes Dir for this process alone. Commands that may run beside a server leave it unset.
	Own bool
	// MustExist refuses to make a new SQLite database.
	MustExist bool
	Log       *slog.Logger
}

// DB is an open database. It is safe for concurrent use.
type DB struct {
	engine
	// A database that is full, or waits for its standby, can still be read.
	reads, writes breaker
	scans         turns
}

type engine interface {
	pool() *sql.DB
	// reader runs each statement by itself.
	reader(context.Context) Conn
	transact(context.Context, func(Conn) error) error
	close() error
}

// Open opens a database and brings its schema up to date.
func Open(ctx context.Context, config Config) (_ *DB, err error) {
	db := &DB{reads: newBreaker("reads", config.Log), writes: newBreaker("writes", config.Log), scans: make(turns, maxScans)}
	if config.URL != "" {
		db.engine, err = openPostgres(ctx, config.URL)
	} else {
		var turn io.Closer
		if turn, err = awaitTurn(ctx, config); err != nil {
			return nil, err
		}
		defer turn.Close()
		db.engine, err = openSQLite(ctx, config)
	}
	if err != nil {
		return nil, err
	}
	if err := db.migrate(ctx, config.Service, config.Migrations); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// Shared tells whether other processes may serve from the database, which is so of PostgreSQL.
func (db *DB) Shared() bool {
	_, shared := db.engine.(*postgres)
	return shared
}

// Failing tells whether a circuit breaker is open.
func (db *DB) Failing() bool {
	return db.reads.State() != gobreaker.StateClosed || db.writes.State() == gobreaker.StateOpen
}

// Read runs queries that take a moment. Each sees what was committed before it began.
func (db *DB) Read(ctx context.Context, read func(Conn) error) error {
	return db.guard(ctx, db.reads, func(ctx context.Context) error { return read(db.reader(ctx)) })
}

// Scan is Read for queries that take as long as ctx allows. Their failures leave the breaker alone.
func (db *DB) Scan(ctx context.Context, read func(Conn) error) error {
	if db.reads.State() == gobreaker.StateOpen {
		return failure(gobreaker.ErrOpenState)
	}
	return db.scans.inTurn(ctx, func() error { return read(db.reader(ctx)) })
}

// Write runs a transaction, which is durable when it returns nil. An error undoes it.
func (db *DB) Write(ctx context.Context, write func(Conn) error) error {
	return db.guard(ctx, db.writes, func(ctx context.Context) error { return db.transact(ctx, write) })
}

// BatchSize is how many statements fit the deadline of one Write, across a slow network too.
func (db *DB) BatchSize() int {
	if db.Shared() {
		return 25
	}
	return 2500
}

// Close releases the database.
func (db *DB) Close() error { return db.close() }

// failure marks an error of the driver.
func failure(err error) error {
	if err == nil || errors.Is(err, ErrNoRow) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}
