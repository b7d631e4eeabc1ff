package link

import (
	"net/url"
	"strings"
	"testing"

	whatwg "github.com/nlnwa/whatwg-url/url"
)

var acceptedTargets = map[string]string{
	"\thttps://example.com/a \n":   "https://example.com/a",
	"HTTPS://Example.COM:443?a+b#": "HTTPS://Example.COM:443?a+b#",
	`https://example.com/a\b@c/%`:  `https://example.com/a\b@c/%`,
	"https://[2001:db8::1]:8443/":  "https://[2001:db8::1]:8443/",
	"https://Bücher.example/é":     "https://xn--bcher-kva.example/é",
	"https://faß.example":          "https://xn--fa-hia.example",
	"https://\u212a.example":       "https://k.example",
	"https://%65xample。com/":       "https://example.com/",
	"http://0xc0.0.2.1/":           "http://192.0.2.1/",
}

var refusedTargets = []string{
	"", "example.com", "//example.com", "data:text/html,a", "https:example.com", "https:///example.com", "https://",
	"https://example.com@example.org/", `https://example.com\.example.org/`, "https://exa mple.com/", "https://example.com:65536/",
	"https://example.com/a\tb", "https://example.com/\xff", "https://[::g]/",
	"https://é.example/" + strings.Repeat("a", maxTargetBytes-len("https://é.example/")),
}

func TestTargetChangesNothingButTheHost(t *testing.T) {
	for given, want := range acceptedTargets {
		if got, err := Target(given); got != want {
			t.Errorf("%q gives %q, %v, want %q", given, got, err, want)
		}
	}
}

func TestTargetRefusesWhatParsersReadDifferently(t *testing.T) {
	for _, given := range refusedTargets {
		if got, err := Target(given); err == nil {
			t.Errorf("%.60q gives %.60q", given, got)
		}
	}
}

func TestTargetIsRefusedOnlyInsideTheShortenersOwnSite(t *testing.T) {
	for _, c := range []struct {
		base, target string
		own          bool
	}{
		{"https://s.example", "http://S.EXAMPLE.:80/b", true},
		{"https://s.example", "https://ｓ.example", true},
		{"https://s.example", "https://s.example:8443/b", false},
		{"https://s.example", "https://www.s.example/b", false},
		{"https://example.com/s/", "https://example.com/a/../s/b", true},
		{"https://example.com/s/", "https://example.com/shop", false},
		{"http://127.0.0.1:8080", "http://[::1]:8080/b", true},
		{"http://[::]:8080", "http://2130706433:8080/b", true},
		{"http://127.0.0.1:8080", "http://localhost:3000/", false},
		{"", "http://./", false},
	} {
		site, _ := ParseSite(c.base)
		if _, err := Target(c.target, site); (err != nil) != c.own {
			t.Errorf("%+v gives %v", c, err)
		}
	}
}

func FuzzTargetLeadsToTheHostThatABrowserReads(f *testing.F) {
	for given := range acceptedTargets {
		f.Add(given)
	}
	for _, given := range refusedTargets {
		f.Add(given)
	}
	f.Fuzz(func(t *testing.T, given string) {
		target, err := Target(given)
		if err != nil {
			return
		}
		if again, err := Target(target); again != target {
			t.Fatalf("%q would import as %q, %v", target, again, err)
		}
		location := Location(target)
		if strings.ContainsFunc(location, func(r rune) bool { return r <= ' ' || r > '~' }) {
			t.Fatalf("%q is unfit for a header", location)
		}
		meant, err := whatwg.Parse(strings.TrimSpace(given))
		if err != nil {
			t.Fatal(err)
		}
		if followed, err := whatwg.Parse(location); err != nil || followed.Href(false) != meant.Href(false) {
			t.Fatalf("%q leads to %v, %v, want %v", location, followed, err, meant)
		}
		if other, err := url.Parse(location); err == nil && !strings.EqualFold(other.Hostname(), strings.Trim(meant.Hostname(), "[]")) {
			t.Fatalf("net/url reads the host %q in %q", other.Hostname(), location)
		}
	})
}
