package servicetest

import (
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/allot-ids/allot/tests/internal/clustertest"
)

// Client calls one instance. It never follows a redirect.
type Client struct {
	URL string

	t         testing.TB
	transport *http.Transport
	header    http.Header
}

// NewClient returns a Client with no key.
func NewClient(t testing.TB, address string) Client {
	transport := &http.Transport{MaxIdleConnsPerHost: 64, ResponseHeaderTimeout: time.Minute}
	t.Cleanup(transport.CloseIdleConnections)
	return Client{URL: "http://" + address, t: t, transport: transport, header: http.Header{}}
}

// With returns a Client that also sends a header.
func (c Client) With(name, value string) Client {
	c.header = c.header.Clone()
	c.header.Set(name, value)
	return c
}

// As returns a Client that sends an API key.
func (c Client) As(key string) Client { return c.With("Authorization", "Bearer "+key) }

// Reply is an answer, read to its end.
type Reply struct {
	Status int
	Header http.Header
	Body   string

	t       testing.TB
	request string
}

// Try may be called from any goroutine. A body that is no string is sent as JSON.
func (c Client) Try(method, path string, body any) (Reply, error) {
	text, isText := body.(string)
	if !isText && body != nil {
		encoded, err := json.Marshal(body)
		if err != nil {
			return Reply{}, err
		}
		text = string(encoded)
	}
	req, err := http.NewRequestWithContext(c.t.Context(), method, c.URL+path, strings.NewReader(text))
	if err != nil {
		return Reply{}, err
	}
	req.Header, req.Host = c.header, c.header.Get("Host")
	resp, err := c.transport.RoundTrip(req)
	if err != nil {
		return Reply{}, err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	return Reply{resp.StatusCode, resp.Header, string(answer), c.t, method + " " + path + " " + text}, err
}

// Do is Try for a request that must be answered.
func (c Client) Do(method, path string, body any) Reply {
	c.t.Helper()
	reply, err := c.Try(method, path, body)
	clustertest.Must(c.t, err)
	return reply
}

// Get is Do with GET.
func (c Client) Get(path string) Reply {
	c.t.Helper()
	return c.Do(http.MethodGet, path, nil)
}

// Metric is the value of a series, spelt as /metrics does, or 0 if there is none yet.
func (c Client) Metric(series string) (value float64) {
	c.t.Helper()
	if _, rest, found := strings.Cut(c.Get("/metrics").Want(http.StatusOK).Body, "\n"+series+" "); found {
		text, _, _ := strings.Cut(rest, "\n")
		value, _ = strconv.ParseFloat(text, 64)
	}
	return value
}

// Want ends the test unless the reply has a status, and every phrase in its body.
func (r Reply) Want(status int, phrases ...string) Reply {
	r.t.Helper()
	good := r.Status == status
	for _, phrase := range phrases {
		good = good && strings.Contains(r.Body, phrase)
	}
	if !good {
		r.t.Fatalf("%.200s: got %d %.400s, want %d %q", r.request, r.Status, r.Body, status, phrases)
	}
	return r
}

// Into decodes the body.
func (r Reply) Into(value any) {
	r.t.Helper()
	clustertest.Must(r.t, json.Unmarshal([]byte(r.Body), value))
}
