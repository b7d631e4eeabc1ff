package api

import (
	"encoding/json"
	"fmt"
	"image/png"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/allot-ids/allot/cmd/internal/keys"
	"github.com/allot-ids/allot/cmd/internal/web"
	"github.com/allot-ids/allot/cmd/shortener/internal/clicks"
	"github.com/allot-ids/allot/cmd/shortener/internal/link"
	"github.com/allot-ids/allot/cmd/shortener/internal/store"
)

const usualPage, largestPage = 50, 1000

func (s *Server) list(w http.ResponseWriter, r *http.Request, caller keys.Key) error {
	query, err := web.Query(r, "limit", "cursor")
	if err != nil {
		return err
	}
	limit, err := web.Limit(query, usualPage, largestPage)
	if err != nil {
		return err
	}
	before, code := int64(math.MaxInt64), ""
	if cursor := query.Get("cursor"); cursor != "" {
		var at string
		at, code, _ = strings.Cut(cursor, ".")
		if before, err = strconv.ParseInt(at, 10, 64); err != nil || link.CheckCode("", code) != nil {
			return web.Invalid("cursor", "must be the next of an earlier page")
		}
	}
	links, err := s.Store.List(r.Context(), caller, web.Time(before), code, limit+1)
	if err != nil {
		return err
	}
	page := struct {
		Links []shown `json:"links"`
		Next  *string `json:"next"`
	}{Links: []shown{}}
	if len(links) > limit {
		links = links[:limit]
		page.Next = new(fmt.Sprintf("%d.%s", links[limit-1].CreatedAt, links[limit-1].Code))
	}
	for _, l := range links {
		page.Links = append(page.Links, s.present(r, l))
	}
	return web.Reply(w, http.StatusOK, page)
}

// owned returns the link of a route. Another's is not found.
func (s *Server) owned(r *http.Request, caller keys.Key) (link.Link, error) {
	l, err := s.Store.Get(r.Context(), r.PathValue("code"))
	if err == nil && !caller.Owns(l.Owner) {
		return link.Link{}, store.ErrNotFound
	}
	return l, err
}

func (s *Server) show(w http.ResponseWriter, r *http.Request, caller keys.Key) error {
	l, err := s.owned(r, caller)
	if err != nil {
		return err
	}
	return web.Reply(w, http.StatusOK, s.present(r, l))
}

// changes are the fields that can be edited. One that is left out stays.
type changes struct {
	LongURL   *string  `json:"longUrl"`
	Title     *string  `json:"title"`
	Redirect  *int     `json:"redirect"`
	ExpiresAt optional `json:"expiresAt"`
}

// optional is text that tells null, which empties it, from being left out.
type optional struct {
	given bool
	text  string
}

func (o *optional) UnmarshalJSON(data []byte) error {
	o.given = true
	return json.Unmarshal(data, &o.text)
}

func (s *Server) edit(w http.ResponseWriter, r *http.Request, caller keys.Key) error {
	var given changes
	if err := web.Decode(w, r, &given); err != nil {
		return err
	}
	l, err := s.change(r, caller, func(l *link.Link) error { return s.apply(r, given, l) })
	if err != nil {
		return err
	}
	return web.Reply(w, http.StatusOK, s.present(r, l))
}

func (s *Server) remove(w http.ResponseWriter, r *http.Request, caller keys.Key) error {
	_, err := s.change(r, caller, func(l *link.Link) error {
		l.DeletedAt = web.Now()
		return nil
	})
	if err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func (s *Server) change(r *http.Request, caller keys.Key, change func(*link.Link) error) (link.Link, error) {
	l, revision, err := s.Store.Edit(r.Context(), r.PathValue("code"), func(l *link.Link) error {
		if !caller.Owns(l.Owner) {
			return store.ErrNotFound
		}
		return change(l)
	})
	if err == nil {
		s.Cache.Edited(l.Code, revision)
	}
	return l, err
}

func (s *Server) stats(w http.ResponseWriter, r *http.Request, caller keys.Key) error {
	query, err := web.Query(r, "since")
	if err != nil {
		return err
	}
	var since time.Time
	if text := query.Get("since"); text != "" {
		if since, err = time.Parse(time.DateOnly, text); err != nil {
			return web.Invalid("since", "must be a day such as 2030-01-31, not %.40q", text)
		}
	}
	l, err := s.owned(r, caller)
	if err != nil {
		return err
	}
	stats, err := clicks.Sum(r.Context(), s.Store, l.Code, since)
	if err != nil {
		return err
	}
	return web.Reply(w, http.StatusOK, stats)
}

func (s *Server) qr(w http.ResponseWriter, r *http.Request, caller keys.Key) error {
	l, err := s.owned(r, caller)
	if err != nil {
		return err
	}
	picture, err := drawQR(s.present(r, l).ShortURL)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "image/png")
	_ = png.Encode(w, picture) // the caller has left
	return nil
}
