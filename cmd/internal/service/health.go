package service

import (
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/allot-ids/allot/cmd/internal/cli"
)

func (s Service) healthCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "health", Short: "Exit 0 if the instance on this machine is ready", Example: "  " + s.Name + " health"}
	listen := cmd.Flags().String("listen", s.Listen, "the `HOST:PORT` that it serves at")
	cmd.RunE = func(*cobra.Command, []string) error {
		host, port, err := net.SplitHostPort(*listen)
		if err != nil {
			return cli.Usagef("--listen: %w", err)
		}
		if host == "" || net.ParseIP(host).IsUnspecified() {
			host = "127.0.0.1"
		}
		direct := http.Client{Transport: new(http.Transport), Timeout: 3 * time.Second}
		reply, err := direct.Get("http://" + net.JoinHostPort(host, port) + "/readyz")
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		if reply.StatusCode != http.StatusOK {
			return fmt.Errorf("not ready: %s", reply.Status)
		}
		return nil
	}
	return cmd
}
