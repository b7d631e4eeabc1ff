//go:build stores

package herenow_test

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/allot-ids/allot/tests/internal/servicetest"
	"github.com/allot-ids/allot/tests/internal/stores"
)

func awaitFinds(s *servicetest.Site, i *servicetest.Instance, query string, want ...string) {
	s.Helper()
	s.Await(func() error { return finds(i.Client, query, want...) })
}

func TestInstanceFollowsAnotherAndCatchesUpAfterLosingItsConnection(t *testing.T) {
	s := newSite(t)
	writer := s.Start()
	s.Must(s.Postgres.Exec(s.Ctx, `CREATE ROLE reader SUPERUSER LOGIN`))
	reader := s.Start("--database", strings.Replace(stores.PostgresURL(s.Postgres.Address), "test@", "reader@", 1))
	near, far := addPlace(writer.Client, "Near", 1, 0), addPlace(writer.Client, "Far", 2, 0)
	mover, leaver := addVisitor(writer.Client, near), addVisitor(writer.Client, far)
	awaitFinds(s, reader, wholeEarth, mover, leaver)
	checkOutUser(writer.Client, leaver)
	awaitFinds(s, reader, wholeEarth, mover)
	checkIn(reader.Client, leaver, far)
	awaitFinds(s, writer, wholeEarth, mover, leaver)

	s.Must(s.Postgres.Exec(s.Ctx, `ALTER ROLE reader NOLOGIN`))
	s.Await(func() error {
		return rowCountIs(s, `(SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'reader') AS ended`, 0)
	})
	checkIn(writer.Client, mover, far)
	eraseUser(writer.Client, leaver)
	newcomer := addVisitor(writer.Client, near)
	s.Must(finds(reader.Client, wholeEarth, mover, leaver))

	s.Must(s.Postgres.Exec(s.Ctx, `ALTER ROLE reader LOGIN`))
	awaitFinds(s, reader, wholeEarth, newcomer, mover)
}

func TestCheckInThatCommitsOutOfOrderIsNotMissed(t *testing.T) {
	s := newSite(t)
	writer, reader := s.Start(), s.Start()
	near, far := addPlace(writer.Client, "Near", 1, 0), addPlace(writer.Client, "Far", 2, 0)
	slow, quick := addVisitor(writer.Client, near), addUser(writer.Client, "quick")
	blocker, err := pgx.Connect(s.Ctx, stores.PostgresURL(s.Postgres.Address))
	s.Must(err)
	defer blocker.Close(s.Ctx)
	_, err = blocker.Exec(s.Ctx, `BEGIN; SELECT FROM checkins FOR UPDATE`)
	s.Must(err)

	outcome := make(chan error, 1)
	go func() { outcome <- tryCheckIn(writer.Client, slow, far) }()
	s.Await(func() error {
		return rowCountIs(s, `pg_stat_activity WHERE wait_event_type = 'Lock' AND backend_xid IS NOT NULL`, 1)
	})
	checkIn(reader.Client, quick, far)
	awaitFinds(s, reader, "placeId="+far, quick)
	_, err = blocker.Exec(s.Ctx, `ROLLBACK`)
	s.Must(err)
	s.Must(<-outcome)

	awaitFinds(s, reader, "placeId="+near)
	s.Must(finds(reader.Client, "placeId="+far, slow, quick))
}

func TestSearchesGoOnWithoutTheDatabaseAndFollowAFailover(t *testing.T) {
	s := newSite(t)
	standby := s.Postgres.StartStandby()
	both := stores.PostgresURL(s.Postgres.Address + "," + standby.Address)
	writer, reader := s.Start("--database", both), s.Start("--database", both)
	near, far := addPlace(writer.Client, "Near", 1, 0), addPlace(writer.Client, "Far", 2, 0)
	stayer, leaver, newcomer := addVisitor(writer.Client, near), addVisitor(writer.Client, far), addUser(writer.Client, "newcomer")
	awaitFinds(s, reader, wholeEarth, stayer, leaver)

	s.Postgres.Kill()

	writer.Do(http.MethodPost, "/api/v1/checkins", object{"userId": newcomer, "placeId": far}).Want(http.StatusServiceUnavailable)
	s.Await(func() error {
		s.Must(finds(reader.Client, wholeEarth, stayer, leaver))
		reader.Get("/readyz").Want(http.StatusOK)
		if lag := reader.Metric("herenow_index_lag_seconds"); lag < 1 {
			return fmt.Errorf("the lag is %v s, and does not show the outage", lag)
		}
		return nil
	})

	standby.Promote()

	s.Await(func() error { return tryCheckIn(writer.Client, newcomer, far) })
	checkOutUser(writer.Client, leaver)
	awaitFinds(s, reader, wholeEarth, stayer, newcomer)
	awaitFinds(s, writer, wholeEarth, stayer, newcomer)
}

// When one backend dies, PostgreSQL recovers without restarting, and can give again the
// transaction numbers that had not reached its log. Following on from the last would skip those.
func TestIndexIsRebuiltAfterPostgreSQLRecoversFromABackendCrash(t *testing.T) {
	s := newSite(t)
	i := s.Start()
	park := addPlace(i.Client, "Park", 1, 1)
	early, late := addVisitor(i.Client, park), addUser(i.Client, "late")
	victim, err := pgx.Connect(s.Ctx, stores.PostgresURL(s.Postgres.Address))
	s.Must(err)
	defer victim.Close(s.Ctx)
	backend := int(victim.PgConn().PID())

	s.Must(syscall.Kill(backend, syscall.SIGKILL))

	s.Await(func() error { // the victim is listed until the recovery
		return s.Postgres.Exec(s.Ctx, fmt.Sprintf(`DO $$ BEGIN ASSERT NOT EXISTS (SELECT FROM pg_stat_activity WHERE pid = %d); END $$`, backend))
	})
	s.Await(func() error { return tryCheckIn(i.Client, late, park) })
	awaitFinds(s, i, wholeEarth, early, late)
	if builds := strings.Count(i.Log(), "built the index"); builds < 2 {
		t.Errorf("the index was built %d times, want again after the crash", builds)
	}
}

func TestInstanceIsNotReadyUntilItsIndexIsLoaded(t *testing.T) {
	s := newSite(t)
	first := s.Start()
	user := addVisitor(first.Client, addPlace(first.Client, "Park", 1, 1))
	// A lock would stop the start itself, but only the index reads this column.
	s.Must(s.Postgres.Exec(s.Ctx, `ALTER TABLE checkins RENAME name TO hidden`))

	i := s.Add()
	s.Must(i.Start(s.Ctx))

	i.Get(anySearch).Want(http.StatusServiceUnavailable)
	i.Get("/readyz").Want(http.StatusServiceUnavailable, "index")
	i.Get("/healthz").Want(http.StatusOK)
	s.Must(s.Postgres.Exec(s.Ctx, `ALTER TABLE checkins RENAME hidden TO name`))
	s.Must(i.AwaitReady(s.Ctx))
	if held := i.Metric("herenow_index_checkins"); held != 1 {
		t.Errorf("it is ready with %v check-ins, want 1", held)
	}
	s.Must(finds(i.Client, wholeEarth, user))
}

func TestCrowdAtOnePlaceIsSpreadOverEveryPartition(t *testing.T) {
	s := newSite(t)
	c := s.Start().Client
	stadium := addPlace(c, "Stadium", 1, 1)

	for range 160 {
		addVisitor(c, stadium)
	}

	wantRowCount(s, `(SELECT FROM checkins GROUP BY tableoid HAVING count(*) <= 20) AS partitions`, 16)
}
