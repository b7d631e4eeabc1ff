package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot-ids/allot/cmd/internal/cli"
	"github.com/allot-ids/allot/server"
	"github.com/allot-ids/allot/server/gateway"
)

func healthCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "health",
		Short: "Exit 0 if the node or gateway on this host is up",
		Long: `Exit 0 if the node or gateway on this host is up, as a container's health check.

It needs no token, and finds its way by the variables of allot serve or allot
gateway. It sends no secret, so it accepts any certificate.`,
		Example: `  allot health
  allot health --ready --listen 127.0.0.1:7401`,
	}
	timeout := 3 * time.Second
	flags := cmd.Flags()
	flags.SortFlags = false
	ready := flags.Bool("ready", false, "ask whether it can hand out IDs, not only whether it is up")
	listen := flags.String("listen", "", "the `HOST:PORT` that it listens on; 0.0.0.0 means loopback (default: that of serve or gateway)")
	cert := flags.String("tls-cert", "", "its certificate `FILE`; naming one turns TLS on")
	ca := flags.String("tls-ca", "", "its authority's `FILE`; naming one turns TLS on")
	flags.Var(cli.Duration(&timeout), "timeout", "how long to wait for the answer")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		target, err := dialAddress(cmp.Or(*listen, defaultListen()))
		if err != nil {
			return cli.Usagef("bad --listen %q: write HOST:PORT", *listen)
		}
		if *ready {
			target += "/readyz"
		} else {
			target += "/healthz"
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), timeout)
		defer cancel()
		secure := *cert != "" || *ca != ""
		if secure {
			err = probe(ctx, "https://"+target)
		}
		// A gateway with only an authority has TLS towards the cluster, and none on its port.
		if !secure || *cert == "" && errors.Is(err, http.ErrSchemeMismatch) {
			err = probe(ctx, "http://"+target)
		}
		if err == nil {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), "ok")
		}
		return err
	}
	return cmd
}

// defaultListen knows a gateway's environment by its having endpoints and no node's name.
func defaultListen() string {
	if os.Getenv(cli.Variable(variablePrefix, "endpoints")) != "" && os.Getenv(cli.Variable(variablePrefix, "name")) == "" {
		return gateway.DefaultListen
	}
	return server.Defaults().Listen
}

// dialAddress is where this host reaches a listener.
func dialAddress(listen string) (string, error) {
	host, port, err := net.SplitHostPort(listen)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1" // Go's listeners on [::] take IPv4 too
	}
	return net.JoinHostPort(host, port), err
}

func probe(ctx context.Context, url string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	// A certificate need not name loopback, and a restart would not cure one that has expired.
	unverified := &tls.Config{InsecureSkipVerify: true} //nolint:gosec // nothing is sent, and only a status is believed
	reply, err := (&http.Client{Transport: &http.Transport{TLSClientConfig: unverified, DisableKeepAlives: true}}).Do(req)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode == http.StatusOK {
		return nil
	}
	reason, _ := io.ReadAll(io.LimitReader(reply.Body, 512))
	return fmt.Errorf("%s: %s: %s", url, reply.Status, strings.TrimSpace(string(reason)))
}
