package main

import (
	"context"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"strings"
)

const constantName = "net/http, a constant"

// serveConstant answers the gateway's route with an ID, and any other with a redirect.
func serveConstant(address string) error {
	body, location := []byte("1234567\n"), []string{sampleTarget(0)}
	return http.ListenAndServe(address, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/v1/") {
			_, _ = w.Write(body)
			return
		}
		w.Header()["Location"] = location
		w.WriteHeader(http.StatusFound)
	}))
}

// constant runs that in a process of its own, and returns its origin.
func (s *stage) constant(ctx context.Context) (string, error) {
	self, selfErr := os.Executable()
	dir, address, err := s.place("constant")
	if err := errors.Join(selfErr, err); err != nil {
		return "", err
	}
	if _, err := s.launch(dir, exec.Command(self, "-serve-constant", address)); err != nil {
		return "", err
	}
	return "http://" + address, awaitURL(ctx, "http://"+address+"/v1/ids/ids")
}
