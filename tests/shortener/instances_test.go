//go:build stores

package shortener_test

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/allot-ids/allot/tests/internal/servicetest"
)

func TestInstancesActAsOne(t *testing.T) {
	s := newSite(t)
	s.Must(s.Postgres.Exec(s.Ctx, `ALTER ROLE test SET default_transaction_isolation = 'repeatable read'`)) // which must not matter
	all := []*servicetest.Instance{s.Add(), s.Add(), s.Add("--redis", "")}
	atOnce(s, len(all), func(n int) error { return all[n].Start(s.Ctx) }) // on an empty database

	t.Log("no code comes twice, and each leads on at the next instance at once")
	made := newReceipts(s)
	atOnce(s, 6, func(n int) error {
		for range 30 {
			l, err := made.try(all[n%3].Client)
			if err == nil {
				err = leads(all[(n+1)%3].Client, l.Code, l.LongURL)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})

	t.Log("a code that was being asked for is found once it is acknowledged")
	for n := range 30 {
		wantFoundWhileAskedFor(s, all[n%3], all[(n+1)%3], fmt.Sprint("awaited", n))
	}

	t.Log("parallel calls with reuse share one code")
	for round := range 3 {
		var created atomic.Int64
		links := make([]link, 50)
		atOnce(s, len(links), func(n int) error {
			reply, err := all[n%3].Try(http.MethodPost, "/api/v1/create", object{"longUrl": fmt.Sprint("https://example.com/reused/", round), "reuse": true})
			if err != nil {
				return err
			}
			if reply.Status == http.StatusCreated {
				created.Add(1)
			}
			reply.Into(&links[n])
			return nil
		})
		for _, l := range links {
			if created.Load() != 1 || l.Code == "" || l.Code != links[0].Code {
				t.Fatalf("%d were created, and the codes include %q and %q", created.Load(), links[0].Code, l.Code)
			}
		}
	}
}

func atOnce(s *servicetest.Site, count int, call func(n int) error) {
	s.Helper()
	failures := make([]error, count)
	var calls sync.WaitGroup
	for n := range count {
		calls.Go(func() { failures[n] = call(n) })
	}
	calls.Wait()
	for _, err := range failures {
		s.Must(err)
	}
}

func wantFoundWhileAskedFor(s *servicetest.Site, maker, asked *servicetest.Instance, alias string) {
	s.Helper()
	target := "https://example.com/" + alias
	asked.Get("/" + alias).Want(http.StatusNotFound)
	var acknowledged atomic.Bool
	atOnce(s, 5, func(n int) error {
		if n == 0 {
			defer acknowledged.Store(true)
			_, err := maker.Try(http.MethodPost, "/api/v1/create", object{"longUrl": target, "alias": alias})
			return err
		}
		for !acknowledged.Load() {
			_ = leads(asked.Client, alias, target) // either answer is right so far
		}
		return leads(asked.Client, alias, target)
	})
}

func TestEditsAndDeletesReachEveryInstanceWhateverRedisHolds(t *testing.T) {
	s := newSite(t)
	editor, other := s.Start(), s.Start()
	for _, fault := range []struct {
		name       string
		begin, end func()
	}{
		{"up", func() {}, func() {}},
		{"frozen", s.Redis.Freeze, s.Redis.Thaw},
		{"down", func() { s.Redis.AwaitReply("OK", "SAVE"); s.Redis.Kill() }, s.Redis.Start},
	} {
		t.Log("Redis is", fault.name)
		edited, deleted := awaitSharedByRedis(s, editor, other), awaitSharedByRedis(s, editor, other)
		target := "https://example.com/edited/" + fault.name

		fault.begin()
		editor.Do(http.MethodPatch, "/api/v1/links/"+edited.Code, object{"longUrl": target}).Want(http.StatusOK)
		editor.Do(http.MethodDelete, "/api/v1/links/"+deleted.Code, nil).Want(http.StatusNoContent)
		fault.end()

		// No one has asked for them since, so the old entries are there to be believed.
		for _, old := range []link{edited, deleted} {
			s.Redis.AwaitReply(old.LongURL, "EVAL", `return redis.call('GET', redis.call('KEYS', ARGV[1])[1])`, 0, "*:"+old.Code)
		}
		current := func(i *servicetest.Instance) error {
			if status := i.Get("/" + deleted.Code).Status; status != http.StatusNotFound {
				return fmt.Errorf("the deleted link answers %d", status)
			}
			return leads(i.Client, edited.Code, target)
		}
		later := s.Start()
		s.Must(current(later))
		s.Must(current(editor))
		s.Await(func() error { return current(other) })
		s.Must(later.Kill())
	}
}

// awaitSharedByRedis makes links at one instance until another has found one in Redis.
func awaitSharedByRedis(s *servicetest.Site, maker, reader *servicetest.Instance) (made link) {
	s.Helper()
	before := missesAnsweredBy(reader, "redis")
	s.Await(func() error {
		made = create(maker.Client, object{"longUrl": "https://example.com/shared?a=%20b+c#d"})
		s.Must(leads(reader.Client, made.Code, made.LongURL))
		if missesAnsweredBy(reader, "redis") == before {
			return fmt.Errorf("%s did not come from Redis", made.Code)
		}
		return nil
	})
	return made
}
