package herenow_test

import (
	"database/sql"
	"fmt"
	"net/http"
	"path/filepath"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/allot-ids/allot/tests/internal/servicetest"
	"github.com/allot-ids/allot/tests/internal/stores"
)

// rowCountIs reads the site's database itself. rows is what follows FROM.
func rowCountIs(s *servicetest.Site, rows string, want int) error {
	driver, source := "sqlite", filepath.Join(s.Dir, "herenow.db")+"?_pragma=busy_timeout(3000)"
	if s.Postgres != nil {
		driver, source = "pgx", stores.PostgresURL(s.Postgres.Address)
	}
	db, err := sql.Open(driver, source)
	s.Must(err)
	defer db.Close()
	var got int
	s.Must(db.QueryRowContext(s.Ctx, "SELECT count(*) FROM "+rows).Scan(&got))
	if got != want {
		return fmt.Errorf("%d rows of %s, want %d", got, rows, want)
	}
	return nil
}

func wantRowCount(s *servicetest.Site, rows string, want int) {
	s.Helper()
	s.Must(rowCountIs(s, rows, want))
}

func TestExpiredCheckInsAreSweptFromMemoryAndRows(t *testing.T) {
	s := newSite(t)
	i := s.Start()
	place := addPlace(i.Client, "Park", 1, 1)
	lasting := addVisitor(i.Client, place)
	if l := locationOf(i.Client, lasting); l.ExpiresAt.Sub(l.CheckedInAt) != 3*time.Hour {
		t.Errorf("%+v does not last 3 hours", l)
	}
	s.Must(i.Terminate(s.Ctx))
	i = s.Start("--ttl", "1s")

	brief := addVisitor(i.Client, place)
	checkOutUser(i.Client, addVisitor(i.Client, place))

	s.Await(func() error {
		if held := i.Metric("herenow_index_checkins"); held != 1 {
			return fmt.Errorf("the index holds %v check-ins, want 1", held)
		}
		return rowCountIs(s, "checkins", 1)
	})
	s.Must(finds(i.Client, wholeEarth, lasting))
	i.Get("/api/v1/users/" + brief + "/location").Want(http.StatusNotFound)
	i.Get("/api/v1/users/" + brief).Want(http.StatusOK)
}

func TestRestartExtendsNoCheckIn(t *testing.T) {
	s := newSite(t)
	i := s.Start("--ttl", "3s")
	request := object{"userId": addUser(i.Client, "brief"), "placeId": addPlace(i.Client, "Park", 1, 1)}
	var made location
	i.Do(http.MethodPost, "/api/v1/checkins", request).Want(http.StatusCreated).Into(&made)
	s.Must(i.Kill())

	// This one sweeps only once a minute, so it is the reads that must filter.
	i = s.Start("--ttl", "3h")

	s.Await(func() error {
		asked := time.Now()
		searched := finds(i.Client, wholeEarth) != nil
		located := i.Get(fmt.Sprint("/api/v1/users/", request["userId"], "/location")).Status == http.StatusOK
		if asked.After(made.ExpiresAt) {
			if searched || located {
				t.Errorf("after its end, a search finds the check-in: %t, and its location: %t", searched, located)
			}
			return nil
		}
		if time.Now().Before(made.ExpiresAt) && (!searched || !located) {
			t.Fatalf("before its end, a search finds the check-in: %t, and its location: %t", searched, located)
		}
		return fmt.Errorf("the check-in lasts until %v", made.ExpiresAt)
	})
}
