package transport

import (
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
)

const (
	cookieName = "hive.server2.auth"

	// maxCookieSize is what clients and balancers are sure to carry. A token with more groups than
	// fit gets no cookie, and is sent with each request.
	maxCookieSize = 4000

	cookiePurpose      = "hs2 cookie 1"
	credentialsPurpose = "hs2 cookie credentials 1"
)

var cookieEncoding = base64.RawURLEncoding

// cookie stands in for a login. It is signed and not encrypted, and no gateway stores it.
type cookie struct {
	User    string      `json:"u"`
	Groups  []string    `json:"g,omitempty"`
	Method  auth.Method `json:"m"`
	Expires time.Time   `json:"e"`

	// Credentials is a keyed hash of the Authorization header that earned the cookie. A request
	// with another header is a new login, perhaps of another user who shares the cookie jar.
	Credentials []byte `json:"c"`
}

// newCookie returns a cookie's value. It expires no later than the ticket or token behind it.
func (h *httpServer) newCookie(r *http.Request, login auth.Login) string {
	c := cookie{
		User: login.Name, Groups: login.Groups, Method: login.Method, Expires: time.Now().Add(time.Duration(h.CookieLifetime)),
		Credentials: h.server.signer.Sign(credentialsPurpose, []byte(r.Header.Get("Authorization"))),
	}
	if !login.Expires.IsZero() && login.Expires.Before(c.Expires) {
		c.Expires = login.Expires
	}
	payload, _ := json.Marshal(c) // holds nothing that can fail to encode
	return cookieEncoding.EncodeToString(payload) + "." + cookieEncoding.EncodeToString(h.server.signer.Sign(cookiePurpose, payload))
}

// setCookie sets no expiry. Hive JDBC drops its credentials while it holds the cookie, and sends
// them again when it gets a 401.
func (h *httpServer) setCookie(w http.ResponseWriter, value string) {
	if len(value) > maxCookieSize {
		return
	}
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: value, Path: "/", HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: h.tls != nil || h.ProxyEndsTLS,
	})
}

func (h *httpServer) readCookie(r *http.Request) (login auth.Login, value string, ok bool) {
	sent, err := r.Cookie(cookieName)
	if err != nil {
		return login, "", false
	}
	payloadText, macText, _ := strings.Cut(sent.Value, ".")
	payload, _ := cookieEncoding.DecodeString(payloadText) // what is broken fails verification
	mac, _ := cookieEncoding.DecodeString(macText)
	signer, credentials := h.server.signer, r.Header.Get("Authorization")
	var c cookie
	ok = signer.Verify(cookiePurpose, payload, mac) && json.Unmarshal(payload, &c) == nil &&
		time.Now().Before(c.Expires) && h.login.Accepts(c.Method) &&
		(credentials == "" || signer.Verify(credentialsPurpose, []byte(credentials), c.Credentials))
	return auth.Login{Principal: auth.Principal{Name: c.User, Groups: c.Groups}, Method: c.Method}, sent.Value, ok
}
