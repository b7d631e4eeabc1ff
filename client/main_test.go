package client_test

import (
	"context"
	"errors"
	"log"
	"net"
	"os"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/allot-ids/allot/internal/remote"
	pb "github.com/allot-ids/allot/rangealloc/v1"
	"github.com/allot-ids/allot/server"
)

// endpoints lead to a cluster of one node. It serves the
// examples, which have no testing.TB to give to servertest.
var endpoints []string

func TestMain(m *testing.M) {
	if err := errors.Join(withNode(func() { m.Run() }), goleak.Find()); err != nil {
		log.Fatal(err)
	}
}

func withNode(run func()) (err error) {
	dir, err := os.MkdirTemp("", "allot")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	node, err := server.Start(server.Config{Name: "n1", DataDir: dir, Listener: listener})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, node.Shutdown(context.Background())) }()

	endpoints = []string{listener.Addr().String()}
	cluster, err := remote.New(endpoints, remote.Credentials{})
	if err != nil {
		return err
	}
	defer cluster.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if _, err = remote.Call(ctx, cluster, func(ctx context.Context, node *remote.Node) (any, error) {
		return node.Admin.Init(ctx, &pb.InitRequest{Addresses: endpoints})
	}); err != nil {
		return err
	}
	run()
	return nil
}
