// Package apispec holds a service's real replies to the OpenAPI file that it serves.
package apispec

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"

	"github.com/allot-ids/allot/tests/internal/servicetest"
)

// Contract is an OpenAPI file, and which of its operations have been called.
type Contract struct {
	site   *servicetest.Site
	file   *openapi3.T
	router routers.Router
	called map[*openapi3.Operation]bool
}

// Load fetches and validates the file. That leaves room for new fields in replies, but here,
// a field that one of the closed schemas does not list is a fault.
func Load(s *servicetest.Site, c servicetest.Client, closed ...string) *Contract {
	s.Helper()
	file, err := openapi3.NewLoader().LoadFromData([]byte(c.Get("/api/v1/openapi.yaml").Want(http.StatusOK).Body))
	s.Must(err)
	s.Must(file.Validate(s.Ctx))
	for _, name := range closed {
		file.Components.Schemas[name].Value.AdditionalProperties.Has = new(false)
	}
	router, err := legacy.NewRouter(file)
	s.Must(err)
	return &Contract{s, file, router, map[*openapi3.Operation]bool{}}
}

// Call sends a request, such as "GET /healthz", that must get a status, and checks the reply.
func (c *Contract) Call(from servicetest.Client, request, body string, status int) {
	c.site.Helper()
	method, path, _ := strings.Cut(request, " ")
	c.Check(method, path, body, from.Do(method, path, body).Want(status))
}

// Check validates a reply, and the request too if that was accepted.
func (c *Contract) Check(method, path, body string, reply servicetest.Reply) {
	c.site.Helper()
	if err := c.validate(method, path, body, reply); err != nil {
		c.site.Errorf("%s %s, answered with %d: %v", method, path, reply.Status, err)
	}
}

func (c *Contract) validate(method, path, body string, reply servicetest.Reply) error {
	request := httptest.NewRequest(method, path, strings.NewReader(body))
	request.Header.Set("Content-Type", "application/json")
	route, parameters, err := c.router.FindRoute(request)
	if err != nil {
		return err
	}
	c.called[route.Operation] = true
	options := &openapi3filter.Options{IncludeResponseStatus: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}
	input := &openapi3filter.RequestValidationInput{Request: request, Route: route, PathParams: parameters, Options: options}
	if reply.Status < http.StatusBadRequest {
		if err := openapi3filter.ValidateRequest(c.site.Ctx, input); err != nil {
			return err
		}
	}
	return openapi3filter.ValidateResponse(c.site.Ctx, &openapi3filter.ResponseValidationInput{
		RequestValidationInput: input, Status: reply.Status, Header: reply.Header, Body: io.NopCloser(strings.NewReader(reply.Body)), Options: options,
	})
}

// WantComplete fails the test for an operation that was not called, or a route that the file lacks.
func (c *Contract) WantComplete(from servicetest.Client, program string) {
	c.site.Helper()
	for path, item := range c.file.Paths.Map() {
		for method, operation := range item.Operations() {
			if !c.called[operation] {
				c.site.Errorf("%s %s was not called", method, path)
			}
		}
	}
	// Each route of the API has a histogram from the start.
	histogram := fmt.Sprintf(`%s_request_seconds_count{route="`, program)
	for line := range strings.Lines(from.Get("/metrics").Want(http.StatusOK, histogram).Body) {
		if rest, found := strings.CutPrefix(line, histogram); found {
			route, _, _ := strings.Cut(rest, `"`)
			method, path, _ := strings.Cut(route, " ")
			if item := c.file.Paths.Value(path); item == nil || item.GetOperation(method) == nil {
				c.site.Errorf("the file lacks %s", route)
			}
		}
	}
}
