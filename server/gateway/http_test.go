package gateway_test

import (
	"encoding/json"
	"net/http"
	"slices"
	"testing"

	"github.com/allot-ids/allot/client"
)

func TestEveryRouteServesEveryKind(t *testing.T) {
	onBoth(t, func(t *door) {
		for _, kind := range kinds {
			ids := slices.Concat(t.take(kind), t.take(kind+"?count=3"), t.take(kind+"?nocache=1"))
			for _, method := range []string{http.MethodGet, http.MethodPost} {
				r := t.send(method, "/v1/ids/"+kind+"?count=2", "application/json, text/plain")
				var decoded struct{ IDs []string }
				must(t, json.Unmarshal([]byte(r.body), &decoded))
				if got := r.header.Get("Content-Type"); got != "application/json" {
					t.Errorf("JSON came as %s", got)
				}
				ids = append(ids, t.parse(decoded.IDs...)...)
			}
			// Leaf's callers parse the whole body, so it has no newline, whatever they accept.
			ids = append(ids, t.parse(t.get("/api/segment/get/"+kind).body, t.send(http.MethodGet, "/api/snowflake/get/"+kind, "application/json").body)...)
			t.wantRising(ids, 11)
			if kind != "snowflake" && (ids[0] != 1 || ids[10] != 11) {
				t.Errorf("%s gave %v, want 1 to 11", kind, ids)
			}
		}
	})
}

func TestLargestCountIsServedInFull(t *testing.T) {
	onBoth(t, func(t *door) {
		for _, kind := range kinds {
			t.wantRising(t.take(kind+"?count=100000"), 100_000)
		}
	})
}

func TestBadRequestsGetJSONErrorsAndTakeNothing(t *testing.T) {
	onBoth(t, func(t *door) {
		for _, route := range []string{"/v1/ids/", "/api/segment/get/", "/api/snowflake/get/"} {
			t.wantError(t.get(route+"missing"), http.StatusNotFound, "not_found", "allot sequence create missing")
			for _, name := range []string{"", "a/b", "-a", "a%20b"} {
				t.wantError(t.get(route+name), http.StatusBadRequest, "invalid_argument", "sequence name")
			}
			t.wantError(t.send(http.MethodPut, route+"ranged", ""), http.StatusMethodNotAllowed, "invalid_argument", "GET or POST")
			if r := t.send(http.MethodHead, route+"ranged", ""); r.status != http.StatusMethodNotAllowed || r.header.Get("Allow") != "GET, POST" {
				t.Errorf("HEAD got %+v", r)
			}
		}
		for _, count := range []string{"", "0", "-1", "100001", "1.5", "99999999999999999999", "1&count=2"} {
			t.wantError(t.get("/v1/ids/ranged?count="+count), http.StatusBadRequest, "invalid_argument", "from 1 to 100000")
		}
		t.wantError(t.get("/v1/ids/ranged?count=%zz"), http.StatusBadRequest, "invalid_argument", "bad query")

		t.create("missing", client.Settings{})
		for _, name := range []string{"ranged", "missing"} {
			if id := t.take(name)[0]; id != 1 {
				t.Errorf("the first ID of %s is %d", name, id)
			}
		}
	})
}

func TestLastIDIsServedAndThenComesAConflict(t *testing.T) {
	onBoth(t, func(t *door) {
		t.create("tiny", client.Settings{Max: new(int64(3))})
		t.wantRising(t.take("tiny?count=3"), 3)
		t.wantError(t.get("/v1/ids/tiny"), http.StatusConflict, "out_of_range", "exhausted")
		wantPhrase(t, t.redis(2).Incr(t.Context(), "tiny").Err(), "exhausted")
	})
}
