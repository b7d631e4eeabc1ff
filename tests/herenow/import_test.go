package herenow_test

import (
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/allot-ids/allot/tests/internal/cluster"
	"github.com/allot-ids/allot/tests/internal/servicetest"
)

type importedPlace struct {
	Name                  string
	Lat, Lon              float64
	Category, Description string
}

func runImport(s *servicetest.Site, contents string) cluster.Result {
	s.Helper()
	path := filepath.Join(s.TempDir(), "places.csv")
	s.Must(os.WriteFile(path, []byte(contents), 0o600))
	if s.Allot == nil {
		return s.Run("import", path)
	}
	return s.Run("import", path, "--allot", strings.Join(s.Allot.Endpoints(), ","))
}

func wantImport(s *servicetest.Site, contents string, added, present int) {
	s.Helper()
	want := fmt.Sprintf("%d imported, %d already there, 0 bad\n", added, present)
	if result := runImport(s, contents); result.ExitCode != 0 || result.Stdout != want {
		s.Fatalf("importing %.80q: %+v, want %q", contents, result, want)
	}
}

func placesNamed(c servicetest.Client, name string) []importedPlace {
	var found struct{ Places []importedPlace }
	c.Get("/api/v1/places?name=" + url.QueryEscape(name)).Want(http.StatusOK).Into(&found)
	return found.Places
}

func TestImportReadsHeaderSpellingsAndDecimalCommas(t *testing.T) {
	s := newSite(t)
	const usual = "Things to do"
	files := map[string]importedPlace{
		"name,lat,lon\nPlain,38.704022,-101.473911\n":                       {"Plain", 38.704022, -101.473911, usual, ""},
		"id,Longitude,LATITUDE, Name \n7,180,-90,Reordered":                 {"Reordered", -90, 180, usual, ""},
		"\uFEFFName;Lat;Lng\r\nZürich, Bahnhof;47,3779;8,5403\r\n":          {"Zürich, Bahnhof", 47.3779, 8.5403, usual, ""},
		"name,lat,lon\n\"The \"\"Quoted\"\"\",\"-1,5\",\"2,125\"\n":         {`The "Quoted"`, -1.5, 2.125, usual, ""},
		"name,lat,lon\nWide\tdigits,３５．６,－１３９\n":                            {"Wide digits", 35.6, -139, usual, ""},
		"My places\n\nname\tlat\tlon\nTyped\t−33.9°\t 18.4 \n":              {"Typed", -33.9, 18.4, usual, ""},
		"name,lat,lon,category,description\nFull,1,2,coffee & tea,\"a\nb\"": {"Full", 1, 2, "Coffee & Tea", "a\nb"},
	}
	for contents := range files {
		wantImport(s, contents, 1, 0)
	}
	c := s.Start().Client
	for _, want := range files {
		if got := placesNamed(c, want.Name); len(got) != 1 || got[0] != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
}

func TestImportNamesEachBadLineAndLoadsTheRest(t *testing.T) {
	s := newSite(t)
	result := runImport(s, `name,lat,lon,category
Spot one,1,1
Spot,-96,1
Spot,1,NaN
,1,1
Spot,1

Spot,47,37,8,54
Spot,1,1,Brunch
"Spot,1,1
Spot two,2,2
`)
	if result.ExitCode != 1 || result.Stdout != "2 imported, 0 already there, 7 bad\n" {
		t.Errorf("got %+v", result)
	}
	for _, want := range []string{"line 3: lat", "line 4: lon", "line 5: name", "line 6: lon", "line 8: it has 5 cells", "line 9: category", "line 10: a quote"} {
		if !strings.Contains(result.Stderr, want) {
			t.Errorf("%q is not in:\n%s", want, result.Stderr)
		}
	}
	wantNamesFound(t, s.Start().Client, "spot", "Spot one", "Spot two")
}

func TestImportWithoutAHeaderSaysWhichColumnsItNeeds(t *testing.T) {
	result := runImport(newSite(t), "name,x,y\nSpot,1,1\n")
	if result.ExitCode != 1 || !strings.Contains(result.Stderr, "name; lat or latitude; lon or lng or longitude") {
		t.Errorf("got %+v", result)
	}
}

func TestImportKeepsRowsThatRepeatAndASecondRunAddsNone(t *testing.T) {
	s := newSite(t)
	const kiosk, others = "Kiosk,1.1,2.2\n", 2500 // enough to put the last kiosk in another batch
	var file strings.Builder
	file.WriteString("name,lat,lon\n" + kiosk + kiosk)
	for i := range others {
		fmt.Fprintf(&file, "Stop,%g,0.1\n", float64(i)/70)
	}
	file.WriteString(kiosk)
	if result := runImport(s, file.String()); result.Stdout != "2503 imported, 0 already there, 0 bad\n" || !strings.Contains(result.Stderr, " lines: ") {
		t.Fatalf("want every row, and progress; got %+v", result)
	}
	wantImport(s, file.String(), 0, others+3)
	wantImport(s, file.String()+kiosk+"Bench,1.1,2.2\n", 2, others+3)
	wantNamesFound(t, s.Start().Client, "kiosk", "Kiosk", "Kiosk", "Kiosk", "Kiosk")
}

func TestImportBesideAServerIsRefusedOnSQLiteAndSeenAtOnceOnPostgreSQL(t *testing.T) {
	s := newSite(t)
	const file = "name,lat,lon\nLatecomer,1,1\n"
	c := s.Start().Client
	if servicetest.Shared {
		wantImport(s, file, 1, 0)
		wantNamesFound(t, c, "latecomer", "Latecomer")
		return
	}
	if result := runImport(s, file); result.ExitCode != 1 || !strings.Contains(result.Stderr, s.Dir+" is in use") {
		t.Errorf("got %+v", result)
	}
	wantNamesFound(t, c, "latecomer")
}
