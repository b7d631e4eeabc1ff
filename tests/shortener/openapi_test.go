package shortener_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"

	"github.com/allot-ids/allot/tests/internal/servicetest"
)

// apiContract holds calls to the OpenAPI file that an instance serves.
type apiContract struct {
	*servicetest.Site
	file   *openapi3.T
	router routers.Router
	called map[string]bool
}

func loadAPIContract(s *servicetest.Site, c servicetest.Client) apiContract {
	file, err := openapi3.NewLoader().LoadFromData([]byte(c.Get("/api/v1/openapi.yaml").Want(http.StatusOK).Body))
	s.Must(err)
	s.Must(file.Validate(s.Ctx))
	// The file leaves room for new fields in replies. Here, one that it does not list is a fault.
	for _, name := range []string{"Link", "Stats", "Error"} {
		file.Components.Schemas[name].Value.AdditionalProperties.Has = new(false)
	}
	router, err := legacy.NewRouter(file)
	s.Must(err)
	return apiContract{s, file, router, map[string]bool{}}
}

// check validates a reply, and the request too if that was accepted.
func (a apiContract) check(method, path, body string, reply servicetest.Reply) {
	a.Helper()
	request := httptest.NewRequest(method, path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	route, parameters, err := a.router.FindRoute(request)
	a.Must(err)
	a.called[route.Operation.OperationID] = true
	options := &openapi3filter.Options{IncludeResponseStatus: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}
	input := &openapi3filter.RequestValidationInput{Request: request, Route: route, PathParams: parameters, Options: options}
	if reply.Status < http.StatusBadRequest {
		a.Must(openapi3filter.ValidateRequest(a.Ctx, input))
	}
	a.Must(openapi3filter.ValidateResponse(a.Ctx, &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: reply.Status, Header: reply.Header, Body: io.NopCloser(strings.NewReader(reply.Body)), Options: options,
	}))
}

func TestEveryRouteAnswersAsTheOpenAPIFileSays(t *testing.T) {
	s := newSite(t)
	s.Output("import", saveCSV(s, "code,longUrl,expiresAt\nold,https://example.com/,2020-01-01\n"))
	adminKey, userKey := s.Output("key", "add", "ops", "--admin"), s.Output("key", "add", "ann")
	slowKey := s.Output("key", "add", "slow", "--rate-limit", "1")
	nobody := s.Start().Client
	admin, user := nobody.As(adminKey), nobody.As(userKey)
	contract := loadAPIContract(s, nobody)

	const full = `{"longUrl": "https://example.com/", "alias": "x", "title": "X", "redirect": 301, "expiresAt": "2999-01-01T00:00:00Z", "reuse": true}`
	for _, call := range []struct {
		from          servicetest.Client
		request, body string
		status        int
	}{
		{admin, "POST /api/v1/create", `{"longUrl": "https://example.com/"}`, 201},
		{admin, "POST /api/v1/create", full, 201},
		{admin, "POST /api/v1/create", full, 200},
		{admin, "POST /api/v1/create", `{}`, 400},
		{nobody, "POST /api/v1/create", full, 401},
		{user, "POST /api/v1/create", full, 403},
		{admin, "POST /api/v1/create", `{"longUrl": "https://example.org/", "alias": "x"}`, 409},
		{admin, "POST /api/v1/create", strings.Repeat(" ", 64<<10) + full, 413},
		{nobody, "GET /x", "", 301},
		{nobody, "GET /b", "", 302},
		{nobody, "GET /none", "", 404},
		{nobody, "GET /old", "", 410},
		{admin, "GET /api/v1/links?limit=1", "", 200},
		{user, "GET /api/v1/links", "", 200},
		{admin, "GET /api/v1/links?limit=0", "", 400},
		{admin, "GET /api/v1/links/x", "", 200},
		{user, "GET /api/v1/links/x", "", 404},
		{admin, "PATCH /api/v1/links/x", `{"longUrl": "https://example.org/", "title": "", "redirect": 302, "expiresAt": null}`, 200},
		{admin, "PATCH /api/v1/links/x", `{"redirect": 307}`, 400},
		{admin, "GET /api/v1/links/x/stats?since=2020-01-01", "", 200},
		{admin, "GET /api/v1/links/x/stats?since=today", "", 400},
		{admin, "GET /api/v1/links/x/qr", "", 200},
		{admin, "DELETE /api/v1/links/x", "", 204},
		{admin, "DELETE /api/v1/links/x", "", 404},
		{nobody, "GET /healthz", "", 200},
		{nobody, "GET /readyz", "", 200},
		{user, "GET /metrics", "", 200},
		{nobody, "GET /metrics", "", 401},
	} {
		method, path, _ := strings.Cut(call.request, " ")
		contract.check(method, path, call.body, call.from.Do(method, path, call.body).Want(call.status))
	}
	contract.check(http.MethodGet, "/api/v1/links", "", awaitListStatus(s, nobody.As(slowKey), http.StatusTooManyRequests))
	awaitClickStats(s, admin, "b", 1, 0)
	contract.check(http.MethodGet, "/api/v1/links/b/stats", "", admin.Get("/api/v1/links/b/stats"))

	for path, item := range contract.file.Paths.Map() {
		for method, operation := range item.Operations() {
			if !contract.called[operation.OperationID] {
				t.Errorf("%s %s was not called", method, path)
			}
		}
	}
	// Each route of the API has a histogram from the start, which shows one that the file lacks.
	for line := range strings.Lines(admin.Get("/metrics").Body) {
		if rest, found := strings.CutPrefix(line, `shortener_request_seconds_count{route="`); found {
			route, _, _ := strings.Cut(rest, `"`)
			method, path, _ := strings.Cut(route, " ")
			if item := contract.file.Paths.Value(path); item == nil || item.GetOperation(method) == nil {
				t.Errorf("the file lacks %s", route)
			}
		}
	}
}
