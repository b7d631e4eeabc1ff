package web

import (
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/allot-ids/allot/cmd/internal/database"
)

func TestDecodeSaysWhatIsWrongWithABody(t *testing.T) {
	for body, want := range map[string]string{
		`{"name": "a"}`:                     "",
		"\uFEFF" + `{"name": "a"}` + "\r\n": "",
		`{"name": 1}`:                       "name cannot be a JSON number",
		`{"size": "a"}`:                     "size is not a field",
		`{name: "a"}`:                       `not JSON near "{n"`,
		`{"name": "a"}}`:                    "nothing after it",
		"{\"name\": \"\xe9\"}":              "UTF-8",
		`[]`:                                "must be a JSON object",
		``:                                  "must be a JSON object",
		strings.Repeat(" ", maxBodyBytes+1): "at most 65536 bytes",
	} {
		var into struct {
			Name string `json:"name"`
		}
		err := Decode(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), &into)
		if want == "" && (err != nil || into.Name != "a") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.40q: got %v, want %q", body, err, want)
		}
	}
}

func TestDetailsOfAFailureAreKeptFromTheCaller(t *testing.T) {
	api := NewAPI(nil, nil, nil, slog.New(slog.DiscardHandler))
	for err, status := range map[error]int{
		errors.New("host db1"):                              http.StatusInternalServerError,
		fmt.Errorf("%w: host db1", database.ErrUnavailable): http.StatusServiceUnavailable,
	} {
		reply := httptest.NewRecorder()
		api.Fail(reply, err)
		retry := reply.Header().Get("Retry-After") != ""
		if reply.Code != status || strings.Contains(reply.Body.String(), "db1") || retry != (status == http.StatusServiceUnavailable) {
			t.Errorf("%v gives %d %v %s", err, reply.Code, reply.Header(), reply.Body)
		}
	}
}
