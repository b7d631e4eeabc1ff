// Package gateway is the stand-alone gateway: it serves IDs over HTTP and the Redis
// protocol, from ranges that it leases like any other client. It keeps no state, so
// any number can run, and each serves from what it holds while the cluster is down.
package gateway

import (
	"cmp"
	"context"
	"net"
	"net/http"

	"github.com/hashicorp/go-hclog"

	"github.com/allot-ids/allot/internal/version"
	"github.com/allot-ids/allot/server/internal/frontend"
	"github.com/allot-ids/allot/server/internal/listen"
)

// DefaultListen is where a gateway listens unless it is told otherwise.
const DefaultListen = "127.0.0.1:7410"

// Config describes a gateway. Only Endpoints is required.
type Config struct {
	// Endpoints are the cluster's nodes.
	Endpoints []string
	// Listen is the HOST:PORT for HTTP.
	Listen string
	// RedisListen is the HOST:PORT for the Redis protocol, which is off without one.
	RedisListen string
	// Insecure allows listening beyond loopback without TLS.
	Insecure bool
	// Logger defaults to one that discards.
	Logger hclog.Logger
}

// Gateway is a running gateway.
type Gateway struct {
	frontend        *frontend.Frontend
	ports           *frontend.Ports
	listener, redis net.Listener
	failure         context.Context
}

// Start begins to serve. It succeeds while the cluster is down.
func Start(config Config) (_ *Gateway, err error) {
	log := cmp.Or(config.Logger, hclog.NewNullLogger())
	g := new(Gateway)
	if g.frontend, err = frontend.New(config.Endpoints, log); err != nil {
		return nil, err
	}
	policy := listen.Policy{Insecure: config.Insecure}
	if g.listener, g.redis, err = policy.OpenBoth(cmp.Or(config.Listen, DefaultListen), nil, config.RedisListen); err != nil {
		g.frontend.Close(context.Background())
		return nil, err
	}

	mux := http.NewServeMux()
	g.frontend.Mount(mux)
	mux.HandleFunc("GET /healthz", listen.OK)
	mux.HandleFunc("GET /readyz", listen.OK) // an outage must not take every gateway out at once
	var fail context.CancelCauseFunc
	g.failure, fail = context.WithCancelCause(context.Background())
	g.ports = g.frontend.Serve(listen.HTTPServer(mux, log), g.listener, g.redis, fail)
	log.Info("serving", "address", g.Address(), "redis", g.RedisAddress(), "version", version.String())
	return g, nil
}

// Address is the HOST:PORT of HTTP.
func (g *Gateway) Address() string { return listen.Address(g.listener) }

// RedisAddress is the HOST:PORT of the Redis protocol, or empty.
func (g *Gateway) RedisAddress() string { return listen.Address(g.redis) }

// Failed is closed when the gateway has lost a port. Err then gives the cause.
func (g *Gateway) Failed() <-chan struct{} { return g.failure.Done() }

// Err is why the gateway failed, or nil.
func (g *Gateway) Err() error { return context.Cause(g.failure) }

// Shutdown lets the requests in flight finish, and gives back what it can.
func (g *Gateway) Shutdown(ctx context.Context) error {
	g.ports.Drain(ctx)
	g.frontend.Close(ctx)
	return nil
}
