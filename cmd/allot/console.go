package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/allot-ids/allot/cmd/internal/cli"
	"github.com/allot-ids/allot/internal/remote"
)

const (
	defaultTimeout   = 10 * time.Second
	defaultEndpoints = "127.0.0.1:7400,127.0.0.1:7401,127.0.0.1:7402"
)

// console is what a client command works with: a cluster and a place to print.
type console struct {
	printer
	cluster *remote.Cluster
	timeout time.Duration
	// The cluster was made of these, which an SDK client needs too.
	endpoints   []string
	credentials remote.Credentials
}

// clientCommand gives cmd the flags of every client command, and makes run its action.
func clientCommand(cmd *cobra.Command, timeout time.Duration, run func(context.Context, *console, []string) error) *cobra.Command {
	var (
		c     = &console{timeout: timeout}
		files tlsFiles
	)
	flags := cmd.Flags()
	flags.SortFlags = false
	endpointsFlag(flags, &c.endpoints)
	flags.Var(cli.Duration(&c.timeout), "timeout", "how long to wait for each answer")
	flags.BoolVar(&c.json, "json", false, "print JSON")
	token := cli.TokenFlags(flags, variablePrefix, "token", "the bearer token to send")
	flags.StringVar(&files.ca, "tls-ca", "", "use TLS, and trust the authority in this PEM `FILE`")
	flags.StringVar(&files.cert, "tls-cert", "", "the client certificate, a PEM `FILE`")
	flags.StringVar(&files.key, "tls-key", "", "the key of the client certificate, a PEM `FILE`")
	cmd.MarkFlagsRequiredTogether("tls-cert", "tls-key")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if c.credentials.Token, err = token(); err != nil {
			return err
		}
		if c.credentials.TLS, err = files.load(); err != nil {
			return err
		}
		if c.cluster, err = remote.New(c.endpoints, c.credentials); err != nil {
			return cli.Usagef("%w", err)
		}
		defer c.cluster.Close()
		return c.during(cmd, func() error { return run(cmd.Context(), c, args) })
	}
	return cmd
}

func endpointsFlag(flags *pflag.FlagSet, endpoints *[]string) {
	flags.StringArrayVar(endpoints, "endpoints", []string{defaultEndpoints}, "the nodes to ask, as `HOST:PORT,...`")
}

// call makes a call that is harmless to repeat, within the timeout.
func call[T any](ctx context.Context, c *console, attempt remote.Attempt[T]) (T, error) {
	return within(ctx, c, remote.Call, attempt)
}

// callOnce makes a call that takes long or must not be repeated, within the timeout.
func callOnce[T any](ctx context.Context, c *console, attempt remote.Attempt[T]) (T, error) {
	return within(ctx, c, remote.CallOnce, attempt)
}

func within[T any](ctx context.Context, c *console,
	via func(context.Context, *remote.Cluster, remote.Attempt[T]) (T, error), attempt remote.Attempt[T],
) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, c.timeout)
	defer cancel()
	reply, err := via(ctx, c.cluster, attempt)
	if errors.Is(err, remote.ErrUnavailable) && errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("%w\nGave up after %s. Check --endpoints, and see allot status", err, c.timeout)
	}
	return reply, err
}

// reach waits until some endpoint answers. A command's long timeout is for its
// work, not for noticing wrong endpoints.
func (c *console) reach(ctx context.Context) error {
	impatient := *c
	impatient.timeout = min(c.timeout, defaultTimeout)
	_, err := call(ctx, &impatient, describeNode)
	return err
}

// only is c with one of its endpoints.
func (c *console) only(node *remote.Node) *console {
	narrowed := *c
	narrowed.cluster = &remote.Cluster{Nodes: []*remote.Node{node}}
	return &narrowed
}

type tlsFiles struct{ ca, cert, key string }

// load returns nil if no file was named.
func (f tlsFiles) load() (config *tls.Config, err error) {
	if f != (tlsFiles{}) {
		config = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	if f.ca != "" {
		pem, err := os.ReadFile(f.ca)
		if err != nil {
			return nil, fmt.Errorf("--tls-ca: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("--tls-ca: %s holds no PEM certificate", f.ca)
		}
	}
	if f.cert != "" {
		pair, err := tls.LoadX509KeyPair(f.cert, f.key)
		if err != nil {
			return nil, fmt.Errorf("--tls-cert and --tls-key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
