package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"connectrpc.com/connect"
	"connectrpc.com/grpchealth"
	"connectrpc.com/grpcreflect"
	"github.com/hashicorp/go-hclog"

	"github.com/allot-ids/allot/internal/wire"
	pb "github.com/allot-ids/allot/rangealloc/v1"
	"github.com/allot-ids/allot/server/internal/peer"
)

const (
	maxRequestBytes = 64 << 10
	// Init alone may carry a backup.
	maxRestoreBytes    = 256 << 20
	restoreReadTimeout = 5 * time.Minute
	// drainTimeout outlasts leaderWait, so no request is cut off while it waits.
	drainTimeout = leaderWait + time.Second
)

func (n *Node) serve() {
	protocols := new(http.Protocols)
	protocols.SetHTTP1(true)
	protocols.SetUnencryptedHTTP2(true)
	n.http = &http.Server{
		Handler:           n.routes(),
		Protocols:         protocols,
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          n.log.Named("http").StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}),
	}
	n.tasks.Go(func() {
		if err := n.http.Serve(n.config.Listener); !errors.Is(err, http.ErrServerClosed) {
			n.failWith(fmt.Errorf("accepting connections: %w", err))
		}
	})
	n.tasks.Go(func() {
		<-n.running.Done()
		_ = n.http.Close()
	})
}

func (n *Node) routes() http.Handler {
	s := &service{Node: n}
	limits := connect.WithHandlerOptions(
		connect.WithReadMaxBytes(maxRequestBytes),
		connect.WithCompressMinBytes(4<<10), // gzip costs far more than a grant
	)
	api := connect.WithHandlerOptions(
		limits,
		connect.WithCodec(wire.JSON("json")),
		connect.WithCodec(wire.JSON("json; charset=utf-8")),
		connect.WithInterceptors(connect.UnaryInterceptorFunc(sendReasons)),
	)
	reflector := grpcreflect.NewStaticReflector(pb.AllocatorServiceName, pb.AdminServiceName, grpchealth.HealthV1ServiceName)

	mux := http.NewServeMux()
	mux.Handle(pb.NewAllocatorServiceHandler(s, api))
	mux.Handle(pb.NewAdminServiceHandler(s, api))
	_, roomy := pb.NewAdminServiceHandler(s, api, connect.WithReadMaxBytes(maxRestoreBytes))
	mux.HandleFunc(pb.AdminServiceInitProcedure, func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(restoreReadTimeout))
		roomy.ServeHTTP(w, r)
	})
	mux.Handle(grpchealth.NewHandler(s, limits))
	mux.Handle(grpcreflect.NewHandlerV1(reflector, limits))
	mux.Handle(grpcreflect.NewHandlerV1Alpha(reflector, limits))
	mux.Handle("GET "+peer.Path, n.transport)
	mux.HandleFunc("GET /healthz", serveOK)
	mux.HandleFunc("GET /readyz", n.serveReady)
	return mux
}

// sendReasons lets the handlers return plain errors.
func sendReasons(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, req connect.AnyRequest) (connect.AnyResponse, error) {
		reply, err := next(ctx, req)
		if err != nil {
			return nil, wire.ToConnect(err)
		}
		return reply, nil
	}
}

// drain stops accepting, and waits for the requests in flight. Raft's connections
// are not among them, so those that were forwarded can still commit.
func (n *Node) drain(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	if err := n.http.Shutdown(ctx); err != nil {
		n.log.Debug("closing connections that are still open", "error", err)
	}
}

// audit logs a change that a caller made.
func (n *Node) audit(ctx context.Context, what string, details ...any) {
	if call, ok := connect.CallInfoForHandlerContext(ctx); ok {
		details = append(details, "from", call.Peer().Addr)
	}
	n.log.Info(what, details...)
}
