package frontend

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/allot-ids/allot/client"
	"github.com/allot-ids/allot/internal/wire"
	"github.com/allot-ids/allot/rangealloc"
)

const (
	maxCount = 100_000
	// Replies above bulkCount IDs take memory, so only so many are made at once.
	bulkCount      = 1000
	maxBulkReplies = 32
	// bulkTimeout keeps a caller that does not read from holding its place for ever.
	bulkTimeout = 30 * time.Second
)

// Header values that every reply shares, to spare it their allocation.
var (
	noStore   = []string{"no-store"}
	plainText = []string{"text/plain; charset=utf-8"}
	jsonText  = []string{"application/json"}
)

// Mount adds the routes for IDs: allot's own, and the two of Meituan Leaf.
func (f *Frontend) Mount(mux *http.ServeMux) {
	for prefix, write := range map[string]func(http.ResponseWriter, *http.Request, string) error{
		"/v1/ids/":            f.writeIDs,
		"/api/segment/get/":   f.writeLeafID,
		"/api/snowflake/get/": f.writeLeafID,
	} {
		mux.HandleFunc(prefix, func(w http.ResponseWriter, r *http.Request) {
			w.Header()["Cache-Control"] = noStore // a cached ID is a duplicate
			if r.Method != http.MethodGet && r.Method != http.MethodPost {
				w.Header().Set("Allow", "GET, POST")
				writeError(w, http.StatusMethodNotAllowed, rangealloc.ErrInvalid.Errorf("use GET or POST, not %s", r.Method))
			} else if err := write(w, r, strings.TrimPrefix(r.URL.Path, prefix)); err != nil {
				WriteError(w, err)
			}
		})
	}
}

func (f *Frontend) writeLeafID(w http.ResponseWriter, _ *http.Request, name string) error {
	var id [1]int64
	if err := f.fill(name, id[:]); err != nil {
		return err
	}
	w.Header()["Content-Type"] = plainText
	_, _ = w.Write(strconv.AppendInt(nil, id[0], 10))
	return nil
}

func (f *Frontend) writeIDs(w http.ResponseWriter, r *http.Request, name string) error {
	count, err := parseCount(r.URL.RawQuery)
	if err != nil {
		return err
	}
	if count > bulkCount {
		select {
		case f.bulk <- struct{}{}:
			defer func() { <-f.bulk }()
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(bulkTimeout))
		default:
			return wire.ErrOverloaded.Errorf("too many large requests at once; try again")
		}
	}
	ids := make([]int64, count)
	if err := f.fill(name, ids); err != nil {
		return err
	}
	contentType, opening, between, closing := plainText, "", "\n", "\n"
	if accept := r.Header["Accept"]; len(accept) > 0 && strings.Contains(accept[0], "application/json") {
		contentType, opening, between, closing = jsonText, `{"ids":["`, `","`, "\"]}\n"
	}
	body := append(make([]byte, 0, 16+count*(19+len(between))), opening...)
	for _, id := range ids {
		body = append(strconv.AppendInt(body, id, 10), between...)
	}
	w.Header()["Content-Type"] = contentType
	_, _ = w.Write(append(body[:len(body)-len(between)], closing...))
	return nil
}

func (f *Frontend) fill(name string, ids []int64) error {
	return f.with(name, func(ctx context.Context, sequence *client.Sequence) error { return sequence.Fill(ctx, ids) })
}

func parseCount(rawQuery string) (int, error) {
	if rawQuery == "" {
		return 1, nil
	}
	query, err := url.ParseQuery(rawQuery)
	if err != nil {
		return 0, rangealloc.ErrInvalid.Errorf("bad query: %s", err)
	}
	if !query.Has("count") {
		return 1, nil
	}
	count, err := strconv.Atoi(query.Get("count"))
	if err != nil || count < 1 || count > maxCount || len(query["count"]) > 1 {
		return 0, rangealloc.ErrInvalid.Errorf("count must be one number from 1 to %d, not %.40q", maxCount, strings.Join(query["count"], ","))
	}
	return count, nil
}

// WriteError answers with an error, in the JSON of the Connect API.
func WriteError(w http.ResponseWriter, err error) {
	status := http.StatusServiceUnavailable
	switch wire.Code(err) {
	case connect.CodeInvalidArgument:
		status = http.StatusBadRequest
	case connect.CodeNotFound:
		status = http.StatusNotFound
	case connect.CodeOutOfRange, connect.CodeFailedPrecondition:
		status = http.StatusConflict
	case connect.CodeResourceExhausted:
		status = http.StatusTooManyRequests
	}
	writeError(w, status, err)
}

func writeError(w http.ResponseWriter, status int, err error) {
	if status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable {
		w.Header().Set("Retry-After", "1")
	}
	w.Header().Set(wire.ReasonHeader, string(wire.Reason(err)))
	w.Header()["Content-Type"], w.Header()["Cache-Control"] = jsonText, noStore
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string]string{"code": wire.Code(err).String(), "message": err.Error()})
}
