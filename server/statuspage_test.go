package server

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/allot-ids/allot/internal/pki"
	pb "github.com/allot-ids/allot/rangealloc/v1"
)

var pageRoutes = []string{"/", "/status/main.js", "/status/page.css", "/status/cluster", "/status/sequences"}

// wantPage wants a route's answer to hold each of the phrases.
func (n *testNode) wantPage(path string, phrases ...string) {
	n.t.Helper()
	got := n.send(http.MethodGet, path, "")
	for _, phrase := range phrases {
		if got.status != http.StatusOK || !json.Valid([]byte(got.body)) || !strings.Contains(got.body, phrase) {
			n.t.Errorf("%s answers %d %s, want JSON that holds %s", path, got.status, got.body, phrase)
		}
	}
}

func TestStatusPageAnswersWithoutAQuorum(t *testing.T) {
	t.Parallel()
	leader, followers := startCluster(t, 3)
	leader.wantNext(1)
	awaitReplicas(leader, followers...)
	survivor := followers[0]
	survivor.wantPage("/status/cluster", `"leader":"`+leader.config.Name+`"`, `"lag":"0"`, `"problems":[]`)

	leader.crash()
	followers[1].crash()
	survivor.wantPage("/status/cluster", `"leader":""`, `"role":"unreachable"`, `"summary":"no quorum`, `"remedy":"start the others`)
	survivor.wantPage("/status/sequences?search=ORD&order=used", `"name":"orders"`, `"next":"2"`)
	survivor.wantPage("/status/sequences?search=other", `"total":1,"matched":0,"rows":[]`)
}

func TestStatusPageOfAnUninitialisedNodeIsReadOnlyAndLockedDown(t *testing.T) {
	t.Parallel()
	n := startNode(t, "n1")
	n.wantPage("/status/cluster", `"outside":"the node is not initialised; run allot init`)
	for _, path := range pageRoutes {
		if got := n.send(http.MethodGet, path, ""); got.status != http.StatusOK || !strings.HasPrefix(got.header.Get("Content-Security-Policy"), "default-src 'none';") {
			t.Errorf("%s answers %d with the headers %v", path, got.status, got.header)
		}
		if got := n.send(http.MethodPost, path, ""); got.status != http.StatusMethodNotAllowed {
			t.Errorf("POST %s answers %d, want 405", path, got.status)
		}
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, n.url(path), nil)
		must(t, err)
		req.Host = "rebound.example"
		resp, err := n.web.Do(req)
		must(t, err)
		must(t, resp.Body.Close())
		if resp.StatusCode != http.StatusForbidden {
			t.Errorf("%s answers %d under a foreign name, want 403", path, resp.StatusCode)
		}
	}
	for path, want := range map[string]int{"/other": 404, "/status/": 404, "/status/sequences?order=size": 400} {
		if got := n.send(http.MethodGet, path, ""); got.status != want {
			t.Errorf("%s answers %d, want %d", path, got.status, want)
		}
	}
}

func TestStatusPageShowsATokenOnlyItsOwnSequencesAndRewinds(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	save := func(name string, pem []byte) string {
		must(t, os.WriteFile(filepath.Join(dir, name), pem, 0o600))
		return filepath.Join(dir, name)
	}
	authority, err := pki.NewAuthority(time.Hour)
	must(t, err)
	pair, err := pki.Issue(authority, pki.Node, "node", []string{"127.0.0.1"}, time.Hour)
	must(t, err)
	files := pki.Files{Cert: save("cert", pair.Cert), Key: save("key", pair.Key), CA: save("ca", authority.Cert)}
	n := startNode(t, "n1", func(c *Config) { c.TLSCert, c.TLSKey, c.TLSCA = files.Cert, files.Key, files.CA })
	callWith := func(files pki.Files, role pki.Role) {
		keyring, err := pki.Load(files, role, func(error) {})
		must(t, err)
		n.web.CloseIdleConnections()
		n.web.Transport = &http.Transport{DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			return keyring.Dial(ctx, new(net.Dialer), address)
		}}
	}

	callWith(files, pki.Node)
	_, err = n.initialise([]string{n.Address()})
	must(t, err)
	for _, name := range []string{"mine", "hidden"} {
		n.create(name, nil)
		n.postAllocate(`{"sequence":"` + name + `","after":"500"}`)
	}
	n.create("hidden-flakes", &pb.Settings{Kind: "snowflake"})
	passwords := map[bool]string{}
	for name, admin := range map[string]bool{"service": false, "operator": true} {
		reply, err := n.admin.AddToken(t.Context(), &pb.AddTokenRequest{Token: &pb.Token{Name: name, Sequences: "mine", Admin: admin}})
		must(t, err)
		passwords[admin] = "Basic " + base64.StdEncoding.EncodeToString([]byte(":"+reply.GetSecret()))
	}

	callWith(pki.Files{CA: files.CA}, "")
	for _, path := range pageRoutes {
		if got := n.send(http.MethodGet, path, ""); got.status != http.StatusUnauthorized || !strings.HasPrefix(got.header.Get("WWW-Authenticate"), "Basic") {
			t.Errorf("without a token, %s answers %+v", path, got)
		}
	}
	for admin, password := range passwords {
		for _, path := range []string{"/status/cluster", "/status/sequences"} {
			got := n.send(http.MethodGet, path, "", "Authorization", password)
			if !strings.Contains(got.body, "mine") || strings.Contains(got.body, "hidden") != admin {
				t.Errorf("to a token with admin=%t, %s answers %s", admin, path, got.body)
			}
		}
	}
}
