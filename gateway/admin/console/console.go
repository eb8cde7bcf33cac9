// Package console serves the operators' web pages. They hold no data: the browser gets that from the
// admin API with the token that the operator enters, so roles and scopes apply as to any client.
package console

import (
	"embed"
	"io/fs"
	"net/http"
)

// Path is where the console is served.
const Path = "/console/"

// policy allows nothing from elsewhere, no inline script, and no string to become markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; frame-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed site
var site embed.FS

// Handler serves everything under Path.
func Handler() http.Handler {
	files, _ := fs.Sub(site, "site") // fails only on a malformed name
	serve := http.StripPrefix(Path, http.FileServerFS(files))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		protect(w, policy)
		serve.ServeHTTP(w, r)
	})
}

func protect(w http.ResponseWriter, contentPolicy string) {
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "no-referrer")
}
