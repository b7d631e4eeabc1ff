package shortener_test

import (
	"fmt"
	"maps"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/allot-ids/allot/tests/internal/servicetest"
)

// receipts are the links that a site has acknowledged. A code that comes twice fails the test.
type receipts struct {
	site    *servicetest.Site
	asked   atomic.Int64
	mu      sync.Mutex
	targets map[string]string
}

func newReceipts(s *servicetest.Site) *receipts {
	return &receipts{site: s, targets: map[string]string{}}
}

// try asks for a link to a new target, from any goroutine.
func (r *receipts) try(c servicetest.Client) (made link, err error) {
	target := fmt.Sprint("https://example.com/receipt/", r.asked.Add(1))
	reply, err := c.Try(http.MethodPost, "/api/v1/create", object{"longUrl": target})
	if err != nil {
		return made, err
	}
	if reply.Status != http.StatusCreated {
		return made, fmt.Errorf("a create answers %d %s", reply.Status, reply.Body)
	}
	reply.Into(&made)
	r.mu.Lock()
	defer r.mu.Unlock()
	if earlier, twice := r.targets[made.Code]; twice {
		r.site.Errorf("%s was given to %s and to %s", made.Code, earlier, target)
	}
	r.targets[made.Code] = target
	return made, nil
}

// add makes links that must be acknowledged, and returns the last.
func (r *receipts) add(c servicetest.Client, count int) (last link) {
	r.site.Helper()
	for range count {
		var err error
		last, err = r.try(c)
		r.site.Must(err)
	}
	return last
}

// flood makes links, whatever fails, until it is stopped.
func (r *receipts) flood(c servicetest.Client) (stop func()) {
	var stopped atomic.Bool
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for !stopped.Load() && r.site.Ctx.Err() == nil {
				_, _ = r.try(c)
			}
		})
	}
	stop = func() {
		stopped.Store(true)
		callers.Wait()
	}
	r.site.Cleanup(stop)
	return stop
}

func (r *receipts) all() map[string]string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return maps.Clone(r.targets)
}

func (r *receipts) awaitMore(count int) {
	r.site.Helper()
	want := len(r.all()) + count
	r.site.Await(func() error {
		if got := len(r.all()); got < want {
			return fmt.Errorf("%d links are acknowledged, want %d", got, want)
		}
		return nil
	})
}

func (r *receipts) wantAllAt(c servicetest.Client) {
	r.site.Helper()
	for code, target := range r.all() {
		r.site.Must(leads(c, code, target))
	}
}

func missesAnsweredBy(i *servicetest.Instance, source string) float64 {
	return i.Metric(`shortener_cache_misses_total{answered_by="` + source + `"}`)
}

func TestSIGKILLUnderLoadLosesNoAcknowledgedLink(t *testing.T) {
	s := newSite(t)
	made := newReceipts(s)
	for range 3 {
		i := s.Start()
		stop := made.flood(i.Client)
		made.awaitMore(100)
		s.Must(i.Kill())
		stop()
	}
	if servicetest.Shared {
		s.Redis.Kill() // or it would answer for the database
		s.Postgres.Kill()
		s.Postgres.Start()
	}
	i := s.Start()
	made.add(i.Client, 10)
	made.wantAllAt(i.Client)
}

func TestUnknownCodesDoNotReachSQLite(t *testing.T) {
	t.Parallel()
	s := servicetest.Alone(t, "shortener")
	i := s.Start()
	made := newReceipts(s)
	deleted := shorten(i.Client, "https://example.com/deleted")
	i.Do(http.MethodDelete, "/api/v1/links/"+deleted, nil).Want(http.StatusNoContent)
	made.add(i.Client, 20)
	s.Must(i.Terminate(s.Ctx))
	i = s.Start()
	var probes int
	s.Await(func() error { // the filter is built in the background
		probes++
		i.Get(fmt.Sprint("/probe", probes)).Want(http.StatusNotFound)
		if missesAnsweredBy(i, "filter") == 0 {
			return fmt.Errorf("the filter answered none of %d unknown codes", probes)
		}
		return nil
	})

	before := missesAnsweredBy(i, "store")
	for n := range 300 {
		i.Get(fmt.Sprint("/unknown", n)).Want(http.StatusNotFound)
		i.Get("/" + deleted).Want(http.StatusNotFound)
	}
	if reads := missesAnsweredBy(i, "store") - before; reads > 10 {
		t.Errorf("600 requests for no link made %v reads", reads)
	}

	made.wantAllAt(i.Client)
	create(i.Client, object{"longUrl": "https://example.com/known", "alias": "unknown7"})
	s.Must(leads(i.Client, "unknown7", "https://example.com/known"))
}
