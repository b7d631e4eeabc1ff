package herenow_test

import (
	"archive/zip"
	"errors"
	"flag"
	"net/http"
	"os"
	"testing"

	"github.com/allot-ids/allot/tests/internal/servicetest"
)

// What a released build wrote must open for ever, so this is never made again. A new format
// gets a file of its own.
const dataFixture = "testdata/format1/data.zip"

var writeFixtures = flag.Bool("write-fixtures", false, "make the fixture anew, with this build")

func TestFixtureOfFormat1Opens(t *testing.T) {
	t.Parallel()
	s := servicetest.Alone(t, "herenow")
	if *writeFixtures {
		writeDataFixture(s)
		return
	}
	archive, err := zip.OpenReader(dataFixture)
	s.Must(err)
	s.Must(errors.Join(os.CopyFS(s.Dir, archive), archive.Close()))

	i := s.Start()

	i.Get(anySearch).Want(http.StatusUnauthorized)
	app := i.As(archive.Comment)
	app.Get("/api/v1/users/1").Want(http.StatusOK, `"name":"Zoë"`, `"email":"zoe@example.com"`, `"dateOfBirth":"1988-02-29"`)
	app.Get("/api/v1/places/1").Want(http.StatusOK, `"lat":47.37,"lon":8.54`, `"category":"Coffee & Tea"`, `"description":"By the lake"`)
	app.Get("/api/v1/places?name=zur+cafe").Want(http.StatusOK, "Café Zürich")
	app.Get("/api/v1/users/1/location").Want(http.StatusOK, `"placeId":"1"`)
	app.Get("/api/v1/users/2/location").Want(http.StatusNotFound, "not checked in")
	app.Get("/api/v1/users/3").Want(http.StatusNotFound)
	s.Must(finds(app, wholeEarth, "1"))
	checkIn(app, "2", "1")
	s.Must(finds(app, "placeId=1", "1", "2"))
	// A new allocator would go on from the database, with 10002.
	if id := addPlace(app, "Next", 0, 0); id != "20001" {
		t.Errorf("the next place is %s, want 20001, which follows the two ranges that were leased", id)
	}
}

// writeDataFixture leaves the secret of its key as the archive's comment. The first instance is
// killed with IDs in hand, so that the allocator knows more than the database.
func writeDataFixture(s *servicetest.Site) {
	const twoCenturies = "1752000h"
	secret := s.Output("key", "add", "app")
	i := s.Start("--ttl", twoCenturies)
	app := i.As(secret)
	cafe := add(app, "places", object{"name": "Café Zürich", "lat": 47.37, "lon": 8.54, "category": "Coffee & Tea", "description": "By the lake"})
	checkIn(app, add(app, "users", object{"name": "Zoë", "email": "zoe@example.com", "dateOfBirth": "1988-02-29"}), cafe)
	checkOutUser(app, addVisitor(app, cafe))
	eraseUser(app, addVisitor(app, cafe))
	s.Must(i.Kill())
	i = s.Start()
	addPlace(i.As(secret), "Second", 1, 1) // so it has surely leased its range when it stops
	s.Must(i.Terminate(s.Ctx))

	file, err := os.Create(dataFixture)
	s.Must(err)
	archive := zip.NewWriter(file)
	s.Must(errors.Join(archive.SetComment(secret), archive.AddFS(os.DirFS(s.Dir)), archive.Close(), file.Close()))
}
