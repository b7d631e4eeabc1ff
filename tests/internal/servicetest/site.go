// Package servicetest runs the services' real binaries for a test. One suite serves both
// set-ups: SQLite and the embedded allocator, or with the build tag "stores", PostgreSQL and
// an allot node, and for the shortener Redis.
package servicetest

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/allot-ids/allot/tests/internal/cluster"
	"github.com/allot-ids/allot/tests/internal/clustertest"
	"github.com/allot-ids/allot/tests/internal/stores"
)

// Site is one service's database and allocator, with any number of instances.
type Site struct {
	*testing.T
	Ctx context.Context
	// Dir is the data directory.
	Dir string
	// StoreFlags go to every command, and ServeFlags to every instance as well.
	StoreFlags, ServeFlags []string

	// These are nil on SQLite.
	Postgres *stores.Postgres
	Redis    *stores.Server
	Allot    *cluster.Cluster

	instances *cluster.Cluster
}

// New returns a Site on the set-up of this build, with no instance yet.
func New(t *testing.T, program string) *Site {
	t.Helper()
	s := Alone(t, program)
	if !Shared {
		return s
	}
	s.Postgres, s.Allot = stores.StartPostgres(t), s.StartAllot()
	s.StoreFlags = []string{"--database", stores.PostgresURL(s.Postgres.Address)}
	s.ServeFlags = append(s.ServeFlags, "--allot", strings.Join(s.Allot.Endpoints(), ","))
	if program == "shortener" {
		s.Redis = stores.StartRedis(t)
		s.ServeFlags = append(s.ServeFlags, "--redis", "redis://"+s.Redis.Address)
	}
	return s
}

// Alone is New on SQLite, whatever the build.
func Alone(t *testing.T, program string) *Site {
	t.Helper()
	s := &Site{T: t, ServeFlags: []string{"--rate-limit", "0"}}
	s.Ctx, s.instances = clustertest.NewOf(t, program)
	s.Dir = s.instances.Dir + "/data"
	return s
}

// StartAllot forms a cluster of one node.
func (s *Site) StartAllot() *cluster.Cluster {
	s.Helper()
	_, allot := clustertest.New(s.T)
	s.Must(allot.Form(s.Ctx, 1))
	return allot
}

// Must ends the test on an error.
func (s *Site) Must(err error) {
	s.Helper()
	clustertest.Must(s.T, err)
}

// Await waits until check returns nil.
func (s *Site) Await(check func() error) {
	s.Helper()
	s.Must(cluster.Await(s.Ctx, check))
}

// Add makes an instance, and does not start it. Its flags override the Site's.
func (s *Site) Add(flags ...string) *Instance {
	s.Helper()
	node, err := s.instances.Add(slices.Concat(s.StoreFlags, s.ServeFlags, flags)...)
	s.Must(err)
	node.Dir = s.Dir
	return &Instance{Node: node, Client: NewClient(s.T, node.Address)}
}

// Start adds an instance, and returns once it is ready.
func (s *Site) Start(flags ...string) *Instance {
	s.Helper()
	i := s.Add(flags...)
	s.Must(i.Start(s.Ctx))
	s.Must(i.AwaitReady(s.Ctx))
	return i
}

// Run runs a command on the Site's database. Any exit code is a result.
func (s *Site) Run(args ...string) cluster.Result {
	s.Helper()
	result, err := s.instances.Binary.Run(s.Ctx, slices.Concat(args, []string{"--data", s.Dir}, s.StoreFlags)...)
	s.Must(err)
	return result
}

// Output is Run for a command that must succeed. It returns the standard output, trimmed.
func (s *Site) Output(args ...string) string {
	s.Helper()
	result := s.Run(args...)
	if result.ExitCode != 0 {
		s.Fatalf("%s: %+v", args, result)
	}
	return strings.TrimSpace(result.Stdout)
}

// Instance is a serve process, and a caller of it.
type Instance struct {
	*cluster.Node
	Client
}
