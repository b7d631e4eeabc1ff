// Package listen opens the ports of a node or a gateway, under the same rules and limits.
package listen

import (
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/hashicorp/go-hclog"
)

// Policy is how a process's ports may be reached.
type Policy struct {
	// Insecure allows listening beyond loopback without TLS.
	Insecure bool
}

// OpenBoth opens the main port, unless it is given a listener, and the Redis port if
// that has an address. On an error neither is left open.
func (p Policy) OpenBoth(address string, given net.Listener, redisAddress string) (main, redis net.Listener, err error) {
	if main, err = p.open(address, given); err != nil || redisAddress == "" {
		return main, nil, err
	}
	if redis, err = p.open(redisAddress, nil); err != nil {
		_ = main.Close()
		return nil, nil, fmt.Errorf("the Redis port: %w", err)
	}
	return main, redis, nil
}

// Address is where a listener is, or empty for nil.
func Address(listener net.Listener) string {
	if listener == nil {
		return ""
	}
	return listener.Addr().String()
}

func (p Policy) open(address string, listener net.Listener) (_ net.Listener, err error) {
	if listener == nil {
		if listener, err = net.Listen("tcp", address); err != nil {
			return nil, err
		}
	}
	if bound, ok := listener.Addr().(*net.TCPAddr); ok && !bound.IP.IsLoopback() && !p.Insecure {
		_ = listener.Close()
		return nil, fmt.Errorf("%s can be reached from other hosts, and without TLS anyone there could take or change IDs; "+
			"pass --insecure to accept that", bound)
	}
	return listener, nil
}

// HTTPServer speaks HTTP/1.1 and HTTP/2, and does not wait for ever on a slow caller.
func HTTPServer(handler http.Handler, log hclog.Logger) *http.Server {
	protocols := new(http.Protocols)
	protocols.SetHTTP1(true)
	protocols.SetUnencryptedHTTP2(true)
	return &http.Server{
		Handler:           handler,
		Protocols:         protocols,
		ReadHeaderTimeout: 5 * time.Second,
		ReadTimeout:       10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          log.Named("http").StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}),
	}
}

// OK answers a health check.
func OK(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") }
