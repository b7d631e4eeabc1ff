package api

import (
	"errors"
	"net/http"
	"time"

	"github.com/allot-ids/allot/cmd/internal/web"
	"github.com/allot-ids/allot/cmd/shortener/internal/clicks"
	"github.com/allot-ids/allot/cmd/shortener/internal/store"
)

func (s *Server) redirect(w http.ResponseWriter, r *http.Request, code string) {
	if r.Method != http.MethodGet && r.Method != http.MethodHead {
		w.Header().Set("Allow", "GET, HEAD")
		plainPage(w, http.StatusMethodNotAllowed, "A short link takes GET or HEAD.")
		return
	}
	entry, err := s.Cache.Get(r.Context(), code)
	now := time.Now()
	switch {
	case errors.Is(err, store.ErrNotFound):
		plainPage(w, http.StatusNotFound, "There is no such link. Check its spelling: upper and lower case differ.")
	case err != nil:
		w.Header().Set("Retry-After", "1")
		plainPage(w, s.API.Explain(err).Status, "This link cannot be looked up just now. Try again in a moment.")
	case entry.ExpiresAt != 0 && entry.ExpiresAt <= web.Time(now.UnixMilli()):
		plainPage(w, http.StatusGone, "This link has expired.")
	default:
		if entry.Status == http.StatusMovedPermanently && entry.ExpiresAt != 0 {
			w.Header().Set("Cache-Control", "no-store") // a browser would keep it past its expiry
		}
		w.Header()["Location"] = []string{entry.Location}
		w.WriteHeader(entry.Status)
		if r.Method == http.MethodGet {
			s.record(r, code, now)
		}
	}
}

func (s *Server) record(r *http.Request, code string, now time.Time) {
	visit := clicks.Visit{Code: code, UserAgent: r.UserAgent(), Referrer: r.Referer(), At: now}
	if s.Locate {
		visit.Address = s.API.Proxies.Client(r)
	}
	s.Clicks.Record(visit)
}

func plainPage(w http.ResponseWriter, status int, text string) {
	w.Header().Set("Cache-Control", "no-store") // the link may be made or mended
	http.Error(w, text, status)
}
