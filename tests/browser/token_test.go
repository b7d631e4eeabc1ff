package browser_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/fetch"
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
	var node sync.WaitGroup
	defer node.Wait()
	serving, stop := context.WithCancel(ctx)
	defer stop()
	node.Go(func() {
		if result, _ := c.Binary.Run(serving, as("node", "serve --name n1 --data "+c.Dir+"/n1 --listen "+port.Address)...); serving.Err() == nil {
			t.Errorf("the node ended: %s", result.Stderr)
		}
	})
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
	p.dismissPrompts()
	_, err = admin("token revoke billing --yes")
	must(t, err)
	p.shows("#offline", "^The token is no longer accepted")
}

// dismissPrompts presses Cancel whenever the browser asks for a password.
func (p *tab) dismissPrompts() {
	p.t.Helper()
	must(p.t, chromedp.Listen(p.ctx, func(event any) {
		go func() { // a listener may not call the browser
			switch event := event.(type) {
			case *fetch.EventRequestPaused:
				_, _ = chromedp.Call(p.ctx, fetch.ContinueRequest, fetch.ContinueRequestParams{RequestID: event.RequestID})
			case *fetch.EventAuthRequired:
				_, _ = chromedp.Call(p.ctx, fetch.ContinueWithAuth, fetch.ContinueWithAuthParams{
					RequestID: event.RequestID, AuthChallengeResponse: &fetch.AuthChallengeResponse{Response: "CancelAuth"},
				})
			}
		}()
	}))
	_, err := chromedp.Call(p.ctx, fetch.Enable, fetch.EnableParams{HandleAuthRequests: new(true)})
	must(p.t, err)
	p.do(chromedp.Reload()) // so that no request in flight escapes
	p.shows("#health", "^Healthy$")
}
