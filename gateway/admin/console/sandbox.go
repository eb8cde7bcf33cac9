package console

import (
	"bytes"
	_ "embed" // the script
	"io"
	"net/http"
	"strings"
	"time"
)

// sandboxPolicy gives a page an origin of its own, so it cannot reach the console's token, and lets
// it load nothing from elsewhere. The console's own policy keeps the frame from going elsewhere.
const sandboxPolicy = "sandbox allow-scripts allow-forms; default-src 'self' 'unsafe-inline' 'unsafe-eval' data:; " +
	"frame-src 'none'; object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'self'"

// sendTimeout keeps a reader that has stalled from holding a page in memory.
const sendTimeout = time.Minute

//go:embed sandbox.js
var sandboxScript string

// Sandbox serves pages that an engine, or the SQL that it ran, may have written. Their addresses
// must be their credential, since other origins may read them.
func Sandbox(pages http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		protect(w, sandboxPolicy)
		w.Header().Set("Access-Control-Allow-Origin", "*")
		w.Header().Set("Access-Control-Allow-Headers", "X-Requested-With")
		switch {
		case r.Method == http.MethodOptions:
			w.WriteHeader(http.StatusNoContent)
		case r.Method != http.MethodGet:
			http.Error(w, "The Spark UI only shows.", http.StatusMethodNotAllowed)
		case r.Header.Get("Sec-Fetch-Dest") == "document":
			// In a tab of its own, a page could pose as the console's sign-in and send the token anywhere.
			http.Error(w, "The Spark UI opens only inside the console.", http.StatusForbidden)
		default:
			pages(w, r)
		}
	})
}

// Relay sends a page from within Sandbox, without any header that could loosen it.
func Relay(w http.ResponseWriter, page *http.Response) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(sendTimeout))
	kind := page.Header.Get("Content-Type")
	w.Header().Set("Content-Type", kind)
	if to := page.Header.Get("Location"); to != "" {
		w.Header().Set("Location", to)
	}
	// Only Spark's scripts and styles have a date. They are most of each page's weight.
	if page.Header.Get("Last-Modified") != "" {
		w.Header().Set("Cache-Control", "private, max-age=3600")
	}
	content, _ := io.ReadAll(page.Body) // it is in memory
	if strings.HasPrefix(kind, "text/html") {
		content = bytes.Replace(content, []byte("<head>"), []byte("<head><script>"+sandboxScript+"</script>"), 1)
	}
	w.WriteHeader(max(page.StatusCode, http.StatusOK))
	_, _ = w.Write(content)
}
