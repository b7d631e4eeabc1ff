// Package shortener_test tests the shortener's real binary. make test runs it on SQLite, and
// make test-stores on PostgreSQL and Redis.
package shortener_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/allot-ids/allot/tests/internal/clustertest"
	"github.com/allot-ids/allot/tests/internal/servicetest"
)

func TestMain(m *testing.M) { clustertest.Main(m) }

type object = map[string]any

type link struct {
	Code, ShortURL, LongURL, Title, Owner, CreatedAt, ExpiresAt string
	Redirect                                                    int
}

func newSite(t *testing.T) *servicetest.Site {
	t.Helper()
	t.Parallel()
	return servicetest.New(t, "shortener")
}

func create(c servicetest.Client, request object) (made link) {
	c.Do(http.MethodPost, "/api/v1/create", request).Want(http.StatusCreated).Into(&made)
	return made
}

func shorten(c servicetest.Client, target string) string {
	return create(c, object{"longUrl": target}).Code
}

// leads returns an error unless a code redirects to a target.
func leads(c servicetest.Client, code, target string) error {
	reply, err := c.Try(http.MethodGet, "/"+code, nil)
	if location := reply.Header.Get("Location"); err == nil && (reply.Status != http.StatusFound || location != target) {
		err = fmt.Errorf("/%s answers %d %q, want 302 %q", code, reply.Status, location, target)
	}
	return err
}

func TestFirstLinkHasTheShortestCodeAndOutlastsARestart(t *testing.T) {
	s := newSite(t)
	i := s.Start()
	made := create(i.Client, object{"longUrl": "https://example.com/a"})
	if made.Code != "b" || made.ShortURL != i.URL+"/b" || made.LongURL != "https://example.com/a" {
		t.Errorf("got %+v", made)
	}
	s.Must(i.Terminate(s.Ctx))
	i = s.Start()
	s.Must(leads(i.Client, "b", made.LongURL))
	if code := shorten(i.Client, "https://example.com/b"); code != "c" {
		t.Errorf("the next code is %q, want c", code)
	}
}
