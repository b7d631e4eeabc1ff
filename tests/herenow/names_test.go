package herenow_test

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/allot-ids/allot/tests/internal/servicetest"
)

func wantNamesFound(t *testing.T, c servicetest.Client, typed string, want ...string) {
	t.Helper()
	var got []string
	for _, place := range placesNamed(c, typed) {
		got = append(got, place.Name)
	}
	if !slices.Equal(got, want) {
		t.Errorf("%q finds %q, want %q", typed, got, want)
	}
}

func siteWithPlacesNamed(t *testing.T, names ...string) servicetest.Client {
	t.Helper()
	c := newSite(t).Start().Client
	for _, name := range names {
		addPlace(c, name, 1, 1)
	}
	return c
}

func TestPlacesAreFoundByNameHoweverItIsTyped(t *testing.T) {
	spellings := map[string][]string{
		"Café Zürich":     {"cafe zurich", "ZÜRICH", "Cafe\u0301", "zur caf", "ｃａｆｅ"},
		"Łódź Fabryczna":  {"lodz", "ŁÓDŹ fab"},
		"Große Straße":    {"grosse strasse"},
		"İstanbul Kapısı": {"istanbul kapisi"},
		"Þingvellir":      {"thingvellir", "þing"},
		"Chicago O'Hare":  {"o'hare", "O’Hare", "ohare"},
		"Hawaiʻi Kai":     {"hawaii", "Hawai'i", "Hawai‘i"},
		"Saint-Étienne":   {"saint etienne", "etienne"},
		"Москва":          {"москва", "МОСК"},
		"北京首都国际机场":        {"北京", "机场", "首都 机场"},
		"東京タワー":           {"タワー", "東京"},
		"서울역":             {"서울"},
		"Pier 39":         {"39", "pier 39"},
	}
	c := siteWithPlacesNamed(t)
	for name := range spellings {
		addPlace(c, name, 1, 1)
	}
	for name, typings := range spellings {
		for _, typed := range append(typings, name) {
			wantNamesFound(t, c, typed, name)
		}
	}
	wantNamesFound(t, c, "上海")
	wantNamesFound(t, c, "cafe lodz")
}

func TestWholeWordsComeBeforePrefixesAndShortNamesFirst(t *testing.T) {
	c := siteWithPlacesNamed(t, "Parkway", "Old Town Park", "Spark", "Hyde Park", "Park")
	wantNamesFound(t, c, "park", "Park", "Hyde Park", "Old Town Park", "Parkway")
}

func TestQuotesAndSearchOperatorsInANameAreOnlyText(t *testing.T) {
	c := siteWithPlacesNamed(t, `The "Crown" & Anchor`, "Now or Never", "Near Not And")
	for _, typed := range []string{`"crown`, `'crown'`, `crown & anchor`, `crown | anchor`, `!crown`, `-crown`, `crown:*`, `^crown*`, `(crown`, `crown\`, `crown <-> anchor`, `%crown_`, `crown §`} {
		wantNamesFound(t, c, typed, `The "Crown" & Anchor`)
	}
	wantNamesFound(t, c, "OR", "Now or Never")
	wantNamesFound(t, c, "NEAR(NOT AND)", "Near Not And")
	wantNamesFound(t, c, "crown OR never")
	wantNamesFound(t, c, "3") // the index also holds each name's number of words
	for _, typed := range []string{"", " ", `"`, "*", "'&!", "a\x00", "\xff", strings.Repeat("a", 201)} {
		c.Get("/api/v1/places?name="+url.QueryEscape(typed)).Want(http.StatusBadRequest, "name")
	}
}

func TestAnExactNameComesFirstAmongHundredsOfLongerOnes(t *testing.T) {
	s := newSite(t)
	var longer strings.Builder
	for i := range 300 {
		fmt.Fprintf(&longer, "Central Park Gate %d,1,1\n北京站%d号,1,1\n", i, i)
	}
	wantImport(s, "name,lat,lon\n"+longer.String()+"Central Park,2,2\nPark,3,3\n北京站,4,4\n"+longer.String(), 1203, 0)
	c := s.Start().Client
	for _, name := range []string{"Central Park", "Park", "北京站"} {
		if got := placesNamed(c, strings.ToLower(name)); len(got) != 20 || got[0].Name != name || got[1].Name == name {
			t.Errorf("%q finds %v, want it once and first of 20", name, got)
		}
	}
}
