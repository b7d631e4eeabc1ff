package shortener_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/allot-ids/allot/tests/internal/servicetest"
)

func awaitListStatus(s *servicetest.Site, c servicetest.Client, status int) (reply servicetest.Reply) {
	s.Helper()
	s.Await(func() error {
		reply = c.Get(linksRoute)
		return statusIs(reply, status)
	})
	return reply
}

// wantNowhereStored looks for text in every table on PostgreSQL, and in every file on SQLite.
func wantNowhereStored(s *servicetest.Site, text string) {
	s.Helper()
	if servicetest.Shared {
		s.Must(s.Postgres.Exec(s.Ctx, `DO $$ DECLARE dump text := database_to_xml(true, false, ''); BEGIN
			ASSERT strpos(dump, 'https://example.com/') > 0, 'the dump lacks the links';
			ASSERT strpos(dump, '`+text+`') = 0, '`+text+` is stored';
		END $$`))
		return
	}
	s.Must(filepath.WalkDir(s.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		contents, err := os.ReadFile(path)
		if bytes.Contains(contents, []byte(text)) {
			s.Errorf("%s holds %s", path, text)
		}
		return err
	}))
}

func TestKeysReachWhatTheirRolesAllowUntilTheyAreRevoked(t *testing.T) {
	s := newSite(t)
	nobody := s.Start().Client
	early := shorten(nobody, "https://example.com/early")
	opsKey, annKey := s.Output("key", "add", "ops", "--admin"), s.Output("key", "add", "ann")
	ops, ann, bob := nobody.As(opsKey), nobody.As(annKey), nobody.With("X-Api-Key", s.Output("key", "add", "bob"))

	request := object{"longUrl": "https://example.com/", "reuse": true}
	anns, bobs := create(ann, request), create(bob, request) // reuse never gives a link that another could edit
	if anns.Owner != "ann" || bobs.Owner != "bob" {
		t.Errorf("the owners are %q and %q", anns.Owner, bobs.Owner)
	}
	if nobody.Get(linksRoute).Want(http.StatusUnauthorized, "required").Header.Get("WWW-Authenticate") != "Bearer" {
		t.Error("the 401 has no challenge")
	}
	nobody.As(annKey+"x").Get(linksRoute).Want(http.StatusUnauthorized, "unknown")
	s.Must(leads(nobody, anns.Code, anns.LongURL))

	request["alias"] = "bank"
	ann.Do(http.MethodPost, createRoute, request).Want(http.StatusForbidden, "admin")
	create(ops, request)
	for _, others := range []string{anns.Code, early} {
		path := linksRoute + "/" + others
		for _, part := range []string{"", "/stats", "/qr"} {
			bob.Get(path + part).Want(http.StatusNotFound)
			ops.Get(path + part).Want(http.StatusOK)
		}
		bob.Do(http.MethodPatch, path, object{"title": "bob's"}).Want(http.StatusNotFound)
		bob.Do(http.MethodDelete, path, nil).Want(http.StatusNotFound)
	}
	ops.Do(http.MethodPatch, linksRoute+"/"+anns.Code, object{"title": "checked"}).Want(http.StatusOK, `"owner":"ann"`)
	if own, all := listedCodes(ann, 10), listedCodes(ops, 10); !slices.Equal(own, []string{anns.Code}) || len(all) != 4 {
		t.Errorf("the user lists %q, and the admin %q", own, all)
	}

	wantNowhereStored(s, annKey)
	if list := s.Output("key", "list"); !strings.Contains(list, "ann") || strings.Contains(list, annKey) {
		t.Errorf("key list gives %s", list)
	}
	wantCommandFailure(s, "exists", "key", "add", "ann")
	wantCommandFailure(s, "bad key name", "key", "add", "a b")
	wantCommandFailure(s, "no key", "key", "revoke", "carol")

	for _, name := range []string{"ann", "bob", "ops"} {
		s.Output("key", "revoke", name)
	}
	awaitListStatus(s, ops, http.StatusUnauthorized)
	nobody.Get(linksRoute).Want(http.StatusUnauthorized) // revoking the last key opens nothing
	s.Must(leads(nobody, anns.Code, anns.LongURL))
	nobody.As(s.Output("key", "add", "ann")).Get(linksRoute + "/" + anns.Code).Want(http.StatusOK)
	ann.Get(linksRoute).Want(http.StatusUnauthorized)
}

func TestUntilAKeyExistsOnlyThisMachineIsServed(t *testing.T) {
	s := newSite(t)
	// The test holds the port, so a bind fails: its error shows that one was tried, and nothing is ever open.
	held, err := net.Listen("tcp", "127.0.0.1:0")
	s.Must(err)
	defer held.Close()
	serveEverywhere := func(complaint string) {
		t.Helper()
		i := s.Add("--listen", fmt.Sprint("0.0.0.0:", held.Addr().(*net.TCPAddr).Port))
		exit, err := i.RunToEnd(s.Ctx)
		if s.Must(err); exit != 1 || !strings.Contains(i.Log(), complaint) {
			t.Fatalf("exit code %d and %s, want %q", exit, i.Log(), complaint)
		}
	}
	serveEverywhere("key add NAME --admin")

	i := s.Start("--trusted-proxies", "127.0.0.1")
	request := object{"longUrl": "https://example.com/"}
	create(i.With("Host", "localhost"), request)
	strangers := []servicetest.Client{i.With("Host", "s.example.com"), i.With("X-Forwarded-For", "203.0.113.1"), i.With("Origin", "https://example.org")}
	for _, stranger := range strangers {
		stranger.Do(http.MethodPost, createRoute, request).Want(http.StatusForbidden, "key add")
	}
	key := s.Output("key", "add", "ops", "--admin")
	for _, stranger := range strangers {
		create(stranger.As(key), request)
	}
	strangers[0].As(key).Do(http.MethodPost, createRoute, object{"longUrl": "https://s.example.com/b"}).Want(http.StatusBadRequest, "itself")
	s.Must(i.Terminate(s.Ctx))
	serveEverywhere("address already in use")
}

func TestEachKeyHasALimitThatChangesWithoutARestart(t *testing.T) {
	s := newSite(t)
	annKey, bobKey := s.Output("key", "add", "ann"), s.Output("key", "add", "bob")
	nobody := s.Start("--rate-limit", "1").Client
	ann, bob := nobody.As(annKey), nobody.As(bobKey)
	awaitUnlimited := func(c servicetest.Client) {
		t.Helper()
		s.Await(func() (err error) {
			for n := 0; n < 30 && err == nil; n++ {
				err = statusIs(c.Get(linksRoute), http.StatusOK)
			}
			return err
		})
	}

	made := shorten(ann, "https://example.com/")
	if wait := awaitListStatus(s, ann, http.StatusTooManyRequests).Header.Get("Retry-After"); wait != "1" {
		t.Errorf("Retry-After is %q", wait)
	}
	bob.Get(linksRoute).Want(http.StatusOK)
	for range 10 {
		s.Must(leads(ann, made, "https://example.com/"))
	}

	s.Output("limit", "0", "--key", "ann")
	awaitUnlimited(ann)
	awaitListStatus(s, bob, http.StatusTooManyRequests)
	s.Output("limit", "0")
	awaitUnlimited(bob)
	s.Output("limit", "default")
	awaitListStatus(s, bob, http.StatusTooManyRequests)
	awaitListStatus(s, bob, http.StatusOK) // the bucket fills again
	wantCommandFailure(s, "or default", "limit", "fast")
	wantCommandFailure(s, "no key", "limit", "5", "--key", "carol")
}

func TestAddressesAreLimitedAndForwardedOnlyByTrustedProxies(t *testing.T) {
	s := newSite(t)
	key := s.Output("key", "add", "ann")
	// awaitLimited claims a new address in each request.
	awaitLimited := func(c servicetest.Client, format string) {
		t.Helper()
		n := 0
		s.Await(func() error {
			n++
			return statusIs(c.With("X-Forwarded-For", fmt.Sprintf(format, n)).Get(linksRoute), http.StatusTooManyRequests)
		})
	}
	i := s.Start("--rate-limit", "1")
	awaitLimited(i.Client, "2001:db8:%x::1")
	i.As(key).Get(linksRoute).Want(http.StatusOK)
	s.Must(i.Terminate(s.Ctx))

	i = s.Start("--rate-limit", "1", "--trusted-proxies", "127.0.0.0/8")
	awaitLimited(i.Client, "2001:db8:%x::1, 203.0.113.1") // the proxy wrote only the last
	awaitLimited(i.Client, "2001:db8::%x")                // one caller holds a whole /64
	for n := range 10 {
		i.With("X-Forwarded-For", fmt.Sprint("198.51.100.", n)).Get(linksRoute).Want(http.StatusUnauthorized)
	}
}
