package web

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

const maxBodyBytes = 64 << 10

// openValue matches a text that ends inside a bare value, and finds its field.
var openValue = regexp.MustCompile(`"(\w{1,64})"\s*:\s*[\w.+-]+$`)

// Error is a refusal that the caller is told of in full.
type Error struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
	Field   string `json:"field,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Refuse returns an Error. The message of one that has a field starts with its name.
func Refuse(status int, field, format string, args ...any) error {
	return &Error{status, strings.TrimSpace(field + " " + fmt.Sprintf(format, args...)), field}
}

// Invalid is Refuse with 400.
func Invalid(field, format string, args ...any) error {
	return Refuse(http.StatusBadRequest, field, format, args...)
}

// Header values that replies share, to spare them the allocation.
var (
	jsonType = []string{"application/json"}
	noStore  = []string{"no-store"}
	noSniff  = []string{"nosniff"}
)

// Reply answers with JSON.
func Reply(w http.ResponseWriter, status int, body any) error {
	w.Header()["Content-Type"] = jsonType
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // the caller has left
	return nil
}

// Decode reads a request's JSON object into a struct, whatever the Content-Type.
func Decode(w http.ResponseWriter, r *http.Request, into any) error {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBodyBytes))
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return Refuse(http.StatusRequestEntityTooLarge, "", "the body may have at most %d bytes", maxBodyBytes)
	case err != nil:
		return Invalid("", "the body was cut short")
	case !utf8.Valid(body):
		return Invalid("", "the body must be JSON in UTF-8")
	}
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err = decoder.Decode(into); err == nil {
		if len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
			return Invalid("", "the body must be one JSON object, with nothing after it")
		}
		return nil
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return Invalid(wrong.Field, "cannot be a JSON %.40s", wrong.Value)
	}
	if quoted, ok := strings.CutPrefix(err.Error(), "json: unknown field "); ok { // it has no type
		name, _ := strconv.Unquote(quoted)
		return Invalid(fmt.Sprintf("%.64s", name), "is not a field of this request")
	}
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		if named := openValue.FindSubmatch(body[:syntax.Offset]); named != nil { // such as NaN
			return Invalid(string(named[1]), "has a value that is not JSON: %s", err)
		}
		return Invalid("", "the body is not JSON near %q: %s", body[max(syntax.Offset-32, 0):syntax.Offset], err)
	}
	return Invalid("", "the body must be a JSON object")
}
