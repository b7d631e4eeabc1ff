package web

import (
	"embed"
	"io/fs"
	"net/http"
)

// Trusted Types make the browser refuse any string as markup.
const contentSecurityPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

//go:embed assets
var sharedFiles embed.FS

// Page serves a service's assets/index.html at /, the rest of its assets and the shared ones
// under /assets/, and its openapi.yaml. None needs a key: they hold no data.
func (a *API) Page(files fs.FS) {
	serve := func(route string, from fs.FS, name string) {
		a.HandleFunc("GET "+route, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", contentSecurityPolicy)
			w.Header().Set("X-Content-Type-Options", "nosniff")
			w.Header().Set("Cache-Control", "no-cache")
			http.ServeFileFS(w, r, from, name)
		})
	}
	serve("/{$}", files, "assets/index.html")
	serve("/api/v1/openapi.yaml", files, "openapi.yaml")
	for _, from := range []fs.FS{sharedFiles, files} {
		names, _ := fs.Glob(from, "assets/*") // the pattern is good
		for _, name := range names {
			if name != "assets/index.html" {
				serve("/"+name, from, name)
			}
		}
	}
}
