package stores

import (
	"context"
	"net"
	"os/exec"
	"testing"
)

// StartRedis starts an empty server. The arguments go before its own.
func StartRedis(t testing.TB, args ...string) *Server {
	t.Helper()
	s := newServer(t)
	host, port, _ := net.SplitHostPort(s.Address)
	s.command = func() *exec.Cmd {
		return exec.Command(find(t, "redis-server"), append(args, "--bind", host, "--port", port)...)
	}
	s.answers = func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.Address)
		if err != nil {
			return err
		}
		return conn.Close()
	}
	s.Start()
	return s
}
