package browser_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/allot-ids/allot/tests/internal/cluster"
	"github.com/allot-ids/allot/tests/internal/clustertest"
)

func TestBrowserGivesItsTokenAsThePasswordUntilThatIsRevoked(t *testing.T) {
	ctx, c := clustertest.New(t)
	port, err := cluster.ReservePort()
	must(t, err)
	defer port.Release()
	_, err = c.Binary.Output(ctx, "cert", "--dir", c.Dir, "127.0.0.1")
	must(t, err)
	as := func(role, command string) []string {
		return strings.Fields(fmt.Sprintf("%[3]s --tls-ca %[1]s/ca.pem --tls-cert %[1]s/%[2]s.pem --tls-key %[1]s/%[2]s-key.pem", c.Dir, role, command))
	}
	node := exec.CommandContext(ctx, string(c.Binary), as("node", "serve --name n1 --data "+t.TempDir()+" --listen "+port.Address)...)
	node.Env = []string{} // no ALLOT_ variable of the developer's
	must(t, node.Start())
	defer func() { _, _ = node.Process.Kill(), node.Wait() }()
	admin := func(command string) (string, error) {
		return c.Binary.Output(ctx, as("admin", command+" --endpoints "+port.Address)...)
	}
	must(t, cluster.Await(ctx, func() error { _, err := admin("init"); return err }))
	var token string
	for _, command := range []string{"sequence create billing.invoices", "sequence create orders", "token add billing --sequences billing.*"} {
		token, err = admin(command)
		must(t, err)
	}

	p := open(ctx, t, "https://anyone:"+strings.TrimSpace(token)+"@"+port.Address, chromedp.IgnoreCertErrors)
	p.shows("#health, #count, #sequences strong", "^Healthy 1 billing.invoices$")
	p.expectFailedRequests()
	_, err = admin("token revoke billing --yes")
	must(t, err)
	p.shows("#offline", "^The token is no longer accepted")
}
