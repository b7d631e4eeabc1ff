// Shortener is a URL shortener whose codes are IDs from allot.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/allot-ids/allot/cmd/internal/cli"
	"github.com/allot-ids/allot/cmd/internal/service"
	"github.com/allot-ids/allot/cmd/shortener/internal/link"
	"github.com/allot-ids/allot/cmd/shortener/internal/store"
)

var shortener = service.Service{
	Name:       "shortener",
	Short:      "Shorten URLs, and count their clicks",
	Listen:     "127.0.0.1:8080",
	Migrations: store.Migrations,
}

func main() {
	os.Exit(shortener.Main(serveCommand(), importCommand(), exportCommand()))
}

// naming is how links are named, for the commands that make them.
type naming struct {
	site  link.Site
	codes string
}

func namingFlags(cmd *cobra.Command) *naming {
	n := &naming{codes: "counter"}
	cmd.Flags().Var(cli.Value(&n.site, "URL", link.ParseSite), "base-url", "what short URLs start with (default: the host of each request)")
	cmd.Flags().Var(cli.Choice(&n.codes, "counter", "scrambled"), "codes", "counter for the shortest codes, or scrambled for ones that cannot be counted through")
	return n
}

func (n *naming) scrambled() bool { return n.codes == "scrambled" }
