package access_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/allot-ids/allot/internal/pki"
	"github.com/allot-ids/allot/internal/wire"
	pb "github.com/allot-ids/allot/rangealloc/v1"
	"github.com/allot-ids/allot/server"
	"github.com/allot-ids/allot/server/gateway"
	"github.com/allot-ids/allot/server/internal/access"
)

const (
	anyPort = "127.0.0.1:0"
	// patience only turns a hang into a report.
	patience = time.Minute
	// never stands in for the timeouts, so that a busy machine causes no election.
	never = 10 * time.Minute
)

// These tests mostly wait, for a timeout or a reload, so more run at once than there are cores.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "4")
	m.Run()
}

// cluster is nodes with TLS on. When its test ends, no log may hold a secret.
type cluster struct {
	*testing.T
	authority pki.Pair
	dir       string
	nodes     []*node // once they are initialised, the leader is first
	admin     credential
	log       logBuffer
}

// door is the two ports of a node or a gateway.
type door struct{ address, redis string }

type node struct {
	*server.Node
	door
	config server.Config
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func newAuthority(t *testing.T) pki.Pair {
	t.Helper()
	authority, err := pki.NewAuthority(time.Hour)
	must(t, err)
	return authority
}

func startEmpty(t *testing.T, size int, changes ...func(*server.Config)) *cluster {
	t.Helper()
	c := &cluster{T: t, authority: newAuthority(t), dir: t.TempDir()}
	t.Cleanup(func() { wantNoSecret(t, c.log.String()) })
	c.write("ca.pem", c.authority.Cert)
	c.writePair(pki.Node)
	c.writePair(pki.Gateway)
	c.admin = c.certificate(c.authority, pki.Admin)
	for range size {
		c.addNode(changes...)
	}
	return c
}

// start returns a cluster that has the sequences "orders" and "open".
func start(t *testing.T, size int, changes ...func(*server.Config)) *cluster {
	t.Helper()
	c := startEmpty(t, size, changes...)
	c.initialise(nil)
	for _, name := range []string{"orders", "open"} {
		_, err := c.admin.allocator(c.nodes[0].door).CreateSequence(t.Context(), &pb.CreateSequenceRequest{Name: name})
		must(t, err)
	}
	return c
}

func (c *cluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *cluster) write(name string, contents []byte) {
	c.Helper()
	must(c, os.WriteFile(c.path(name), contents, 0o600))
}

func (c *cluster) issue(authority pki.Pair, role pki.Role) pki.Pair {
	c.Helper()
	pair, err := pki.Issue(authority, role, "ada", []string{"127.0.0.1"}, time.Hour)
	must(c, err)
	return pair
}

func (c *cluster) writePair(role pki.Role) {
	pair := c.issue(c.authority, role)
	c.write(string(role)+".pem", pair.Cert)
	c.write(string(role)+"-key.pem", pair.Key)
}

func (c *cluster) logger() hclog.Logger {
	return hclog.New(&hclog.LoggerOptions{Output: &c.log, Level: hclog.Trace})
}

func (c *cluster) addNode(changes ...func(*server.Config)) *node {
	c.Helper()
	n := &node{config: server.Config{
		Name: fmt.Sprint("n", len(c.nodes)+1), DataDir: c.TempDir(), Listen: anyPort, RedisListen: anyPort,
		TLSCert: c.path("allot-node.pem"), TLSKey: c.path("allot-node-key.pem"), TLSCA: c.path("ca.pem"),
		HeartbeatTimeout: never, PeerTimeout: never, DiskTimeout: never, Profiling: true, Logger: c.logger(),
	}}
	for _, change := range changes {
		change(&n.config)
	}
	c.boot(n)
	c.nodes = append(c.nodes, n)
	c.Cleanup(func() { c.crash(n) })
	return n
}

func (c *cluster) boot(n *node) {
	c.Helper()
	var err error
	n.Node, err = server.Start(n.config)
	must(c, err)
	n.door = door{n.Address(), n.RedisAddress()}
}

func (c *cluster) crash(n *node) {
	c.Helper()
	must(c, n.Shutdown(ended()))
	must(c, n.Err())
}

// ended is a context with which a shutdown waits for nothing.
func ended() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

func (c *cluster) addresses() (addresses []string) {
	for _, n := range c.nodes {
		addresses = append(addresses, n.address)
	}
	return addresses
}

func (c *cluster) initialise(backup *pb.Restore) {
	c.Helper()
	var reply *pb.InitResponse
	var err error
	c.await("the cluster forms", func() bool {
		reply, err = c.admin.operator(c.nodes[0].door).Init(c.Context(), &pb.InitRequest{Addresses: c.addresses(), Restore: backup})
		return err == nil || !wire.NothingDone(wire.FromConnect(err)) && !strings.Contains(err.Error(), wire.ErrSilent.Error())
	})
	must(c, err)
	leader := slices.IndexFunc(c.nodes, func(n *node) bool { return n.config.Name == reply.GetLeader() })
	c.nodes[0], c.nodes[leader] = c.nodes[leader], c.nodes[0]
	c.awaitReady()
}

// awaitReady waits until every node has all that was committed.
func (c *cluster) awaitReady() {
	c.Helper()
	for _, n := range c.nodes {
		c.await(n.config.Name+" is ready", func() bool { return c.admin.get(n.door, "/readyz") == served })
	}
}

func (c *cluster) startGateway(token credential, anonymous string) door {
	c.Helper()
	g, err := gateway.Start(gateway.Config{
		Endpoints: c.addresses(), Listen: anyPort, RedisListen: anyPort, Token: token.secret, Anonymous: anonymous,
		TLSCert: c.path("allot-gateway.pem"), TLSKey: c.path("allot-gateway-key.pem"), TLSCA: c.path("ca.pem"),
		Profiling: true, Logger: c.logger(),
	})
	must(c, err)
	c.Cleanup(func() { must(c, g.Shutdown(ended())) })
	at := door{g.Address(), g.RedisAddress()}
	c.await("the gateway has reached the cluster", func() bool { return token.get(at, "/metrics") == served })
	return at
}

func (c *cluster) addToken(token *pb.Token) credential {
	c.Helper()
	reply, err := c.admin.operator(c.nodes[0].door).AddToken(c.Context(), &pb.AddTokenRequest{Token: token})
	must(c, err)
	return c.bearer(reply.GetSecret())
}

func (c *cluster) token(name, sequences string) credential {
	c.Helper()
	return c.addToken(&pb.Token{Name: name, Sequences: sequences})
}

func (c *cluster) revoke(name string) {
	c.Helper()
	_, err := c.admin.operator(c.nodes[0].door).RevokeToken(c.Context(), &pb.RevokeTokenRequest{Name: name})
	must(c, err)
}

func (c *cluster) await(what string, done func() bool) {
	c.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.Fatalf("gave up waiting until %s", what)
		}
	}
}

// credential is a caller: what it shows, and its connections.
type credential struct {
	t      *testing.T
	secret string
	basic  bool
	tls    *tls.Config // nil for plain text
	web    *http.Transport
}

// bearer shows nothing if the secret is empty.
func (c *cluster) bearer(secret string) credential {
	config := &tls.Config{RootCAs: x509.NewCertPool(), ClientSessionCache: tls.NewLRUClientSessionCache(0)}
	config.RootCAs.AppendCertsFromPEM(c.authority.Cert)
	web := &http.Transport{TLSClientConfig: config.Clone(), ForceAttemptHTTP2: true}
	c.Cleanup(web.CloseIdleConnections)
	return credential{t: c.T, secret: secret, tls: config, web: web}
}

// certificate shows its certificate even to a server that asks for another authority's.
func (c *cluster) certificate(authority pki.Pair, role pki.Role) credential {
	c.Helper()
	pair := c.issue(authority, role)
	cert, err := tls.X509KeyPair(pair.Cert, pair.Key)
	must(c, err)
	who := c.bearer("")
	who.tls.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &cert, nil }
	who.web.TLSClientConfig = who.tls.Clone()
	return who
}

func (who credential) sign(req *http.Request) {
	if who.basic {
		req.SetBasicAuth("anyone", who.secret)
	} else if who.secret != "" {
		req.Header.Set("Authorization", "Bearer "+who.secret)
	}
}

func (who credential) Do(req *http.Request) (*http.Response, error) {
	who.sign(req)
	return who.web.RoundTrip(req)
}

func (who credential) url(at door) string {
	if who.tls == nil {
		return "http://" + at.address
	}
	return "https://" + at.address
}

func (who credential) operator(at door) pb.AdminServiceClient {
	return pb.NewAdminServiceClient(who, who.url(at))
}

func (who credential) allocator(at door) pb.AllocatorServiceClient {
	return pb.NewAllocatorServiceClient(who, who.url(at))
}

// outcome is what became of a request. Any other value describes a surprise.
type outcome string

const (
	served  outcome = "served"
	unknown outcome = "unauthenticated"
	denied  outcome = "permission_denied"
	limited outcome = "rate_limited"
	hungUp  outcome = "hung up on"
)

// send makes a plain request. The headers alternate between name and value.
func (who credential) send(method string, at door, path string, headers ...string) outcome {
	var body io.Reader
	if method == http.MethodPost {
		body = strings.NewReader("{}")
	}
	req, err := http.NewRequestWithContext(who.t.Context(), method, who.url(at)+path, body)
	must(who.t, err)
	req.Header.Set("Content-Type", "application/json")
	for header := range slices.Chunk(headers, 2) {
		req.Header.Set(header[0], header[1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := who.Do(req)
	if err != nil {
		return hungUp
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	if resp.StatusCode == http.StatusOK {
		return served
	}
	wantNoSecret(who.t, string(text))
	if reason := resp.Header.Get(wire.ReasonHeader); reason != "" {
		return outcome(reason)
	}
	return outcome(resp.Status)
}

func (who credential) get(at door, path string, headers ...string) outcome {
	return who.send(http.MethodGet, at, path, headers...)
}

// line is a connection that a test writes to by hand.
type line struct {
	net.Conn
	t       *testing.T
	replies *bufio.Reader
}

func (who credential) dial(address string) line {
	conn, err := net.Dial("tcp", address)
	must(who.t, err)
	who.t.Cleanup(func() { _ = conn.Close() })
	must(who.t, conn.SetDeadline(time.Now().Add(patience)))
	if who.tls == nil {
		return line{conn, who.t, bufio.NewReader(conn)}
	}
	config := who.tls.Clone()
	config.ServerName = "127.0.0.1"
	secured := tls.Client(conn, config)
	return line{secured, who.t, bufio.NewReader(secured)}
}

// command sends a Redis command whose reply is one line.
func (l line) command(text string) outcome {
	_, _ = io.WriteString(l, text+"\r\n")
	reply, err := l.replies.ReadString('\n')
	wantNoSecret(l.t, reply)
	switch kind, _, _ := strings.Cut(reply, " "); {
	case err != nil:
		return hungUp
	case kind == "-NOAUTH" || kind == "-WRONGPASS":
		return unknown
	case kind == "-NOPERM":
		return denied
	case strings.Contains(reply, "over its limit"):
		return limited
	case kind[0] == '-':
		return outcome(reply)
	}
	return served
}

func want(t *testing.T, what string, got, wanted outcome) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s: %s, want %s", what, got, wanted)
	}
}

func wantNoSecret(t *testing.T, text string) {
	t.Helper()
	for line := range strings.Lines(text) {
		if strings.Contains(line, access.SecretPrefix) || strings.Contains(line, "PRIVATE KEY") {
			t.Errorf("a secret is in %q", line)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
