package web

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Query returns a request's parameters. It refuses one that is unknown or repeated, since a
// misspelt filter would otherwise give a wrong answer.
func Query(r *http.Request, known ...string) (url.Values, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, Invalid("", "bad query: %s", err)
	}
	for name, values := range query {
		if !slices.Contains(known, name) {
			return nil, Invalid(fmt.Sprintf("%.64s", name), "is not a parameter of this route, which takes %s", strings.Join(known, ", "))
		}
		if len(values) > 1 {
			return nil, Invalid(name, "is given more than once")
		}
	}
	return query, nil
}

// Limit reads the size of a page. One above most is cut down: the rest is on the next page.
func Limit(query url.Values, usual, most int) (int, error) {
	text := query.Get("limit")
	if text == "" {
		return usual, nil
	}
	limit, err := strconv.Atoi(text)
	if err != nil || limit < 1 {
		return 0, Invalid("limit", "must be a whole number above 0, not %.40q", text)
	}
	return min(limit, most), nil
}

// CheckText refuses text that is too long, or that holds a control character other than those allowed.
func CheckText(field, text string, most int, allowed ...rune) error {
	switch {
	case utf8.RuneCountInString(text) > most:
		return Invalid(field, "may have at most %d characters", most)
	case !utf8.ValidString(text):
		return Invalid(field, "must be UTF-8")
	case strings.ContainsFunc(text, func(r rune) bool {
		return r < unicode.MaxASCII+1 && unicode.IsControl(r) && !slices.Contains(allowed, r)
	}):
		return Invalid(field, "may hold no control character")
	}
	return nil
}

// Time is Unix milliseconds, as the databases keep it. In JSON it is RFC 3339 in UTC, and 0 is null.
type Time int64

// Now is the present Time.
func Now() Time { return Time(time.Now().UnixMilli()) }

// String is empty for 0.
func (t Time) String() string {
	if t == 0 {
		return ""
	}
	return time.UnixMilli(int64(t)).UTC().Format(time.RFC3339Nano)
}

// MarshalJSON implements json.Marshaler.
func (t Time) MarshalJSON() ([]byte, error) {
	if t == 0 {
		return []byte("null"), nil
	}
	return strconv.AppendQuote(nil, t.String()), nil
}
