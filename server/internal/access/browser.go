package access

import (
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/allot-ids/allot/internal/wire"
)

// A browser lends its place on the network, its certificate and its saved password
// to any page that it has open. These checks keep such a page out.

// CheckNotFromPage refuses a call that a web page made, unless the page has a token
// of its own. Browsers name the origin of every POST.
func CheckNotFromPage(r *http.Request, secured bool) error {
	if r.Header["Origin"] != nil && (!secured || !strings.HasPrefix(r.Header.Get("Authorization"), "Bearer "+SecretPrefix)) {
		return wire.ErrDenied.Errorf("a web page may not call this API")
	}
	return CheckSameSite(r)
}

// CheckSameSite refuses a request that a page from elsewhere made, a GET included.
func CheckSameSite(r *http.Request) error {
	site, origin := r.Header["Sec-Fetch-Site"], r.Header["Origin"]
	if site != nil && site[0] != "same-origin" && site[0] != "none" || site == nil && origin != nil && !strings.HasSuffix(origin[0], "://"+r.Host) {
		return wire.ErrDenied.Errorf("a page from another site may not use this route")
	}
	return nil
}

// CheckLocalHost is for a process that only its loopback address protects. It refuses
// a name that is none of its own, which a page could have pointed at that address.
func CheckLocalHost(r *http.Request, ownNames ...string) error {
	host, _, err := net.SplitHostPort(r.Host)
	if err != nil {
		host = strings.Trim(r.Host, "[]")
	}
	host = strings.ToLower(host)
	if host == "" || net.ParseIP(host) != nil || host == "localhost" || strings.HasSuffix(host, ".localhost") || slices.Contains(ownNames, host) {
		return nil
	}
	return wire.ErrDenied.Errorf("without TLS this node answers to localhost, IP addresses and its advertised name, not to %.128q", host)
}

// Screen lets a request through to next unless check refuses it.
func (g *Guard) Screen(check func(*http.Request) error, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := check(r); err != nil {
			g.Refuse(w, r, err)
			return
		}
		next.ServeHTTP(w, r)
	})
}
