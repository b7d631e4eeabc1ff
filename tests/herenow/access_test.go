package herenow_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/allot-ids/allot/tests/internal/servicetest"
)

const anySearch = "/api/v1/search?lat=0&lon=0"

func awaitStatus(s *servicetest.Site, c servicetest.Client, path string, status int) (reply servicetest.Reply) {
	s.Helper()
	s.Await(func() error {
		if reply = c.Get(path); reply.Status != status {
			return fmt.Errorf("%s answers %d %s, want %d", path, reply.Status, reply.Body, status)
		}
		return nil
	})
	return reply
}

func TestKeyActsOnlyForItsOwnUsers(t *testing.T) {
	s := newSite(t)
	nobody := s.Start().Client
	early, park, cafe := addUser(nobody, "made with no key"), addPlace(nobody, "Park", 1, 1), addPlace(nobody, "Café", 2, 2)
	owner, other := nobody.As(s.Output("key", "add", "app")), nobody.As(s.Output("key", "add", "rival"))
	admin := nobody.As(s.Output("key", "add", "ops", "--admin"))
	awaitStatus(s, nobody, anySearch, http.StatusUnauthorized)
	nobody.As("apikey_unknown").Get(anySearch).Want(http.StatusUnauthorized)
	user := addVisitor(owner, park)
	path := "/api/v1/users/" + user
	before := owner.Get(path).Want(http.StatusOK).Body

	other.Get(path).Want(http.StatusForbidden)
	other.Do(http.MethodPost, "/api/v1/checkins", object{"userId": user, "placeId": cafe}).Want(http.StatusForbidden, `"field":"userId"`)
	other.Do(http.MethodDelete, path+"/checkin", nil).Want(http.StatusForbidden)
	other.Do(http.MethodDelete, path, nil).Want(http.StatusForbidden)
	owner.Get("/api/v1/users/" + early).Want(http.StatusForbidden)

	admin.Get(path).Want(http.StatusOK, before) // the refusals did not even count as seeing the user
	other.Get(path+"/location").Want(http.StatusOK, `"placeId":"`+park+`"`)
	s.Must(finds(other, "placeId="+park, user))

	s.Output("key", "revoke", "app")
	awaitStatus(s, owner, path, http.StatusUnauthorized)
	checkIn(nobody.As(s.Output("key", "add", "app")), user, cafe)
	eraseUser(admin, user)
}

func TestKeyOverItsQuotaIsRefusedAlone(t *testing.T) {
	s := newSite(t)
	usualKey, largeKey := s.Output("key", "add", "usual"), s.Output("key", "add", "large", "--rate-limit", "100000")
	i := s.Start("--rate-limit", "1")

	refusal := awaitStatus(s, i.As(usualKey), anySearch, http.StatusTooManyRequests)

	if refusal.Header.Get("Retry-After") == "" {
		t.Error("the refusal has no Retry-After")
	}
	for range 20 {
		i.As(largeKey).Get(anySearch).Want(http.StatusOK)
	}
	awaitStatus(s, i.As(usualKey), anySearch, http.StatusOK)
}
