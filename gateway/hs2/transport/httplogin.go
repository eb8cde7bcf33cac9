package transport

import (
	"context"
	"encoding/base64"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
)

// errChallenge asks for credentials. Many clients send them only when asked, so it is no failure.
var errChallenge = errors.New("authentication is required")

// logIn authenticates a request, or answers it with 401.
func (h *httpServer) logIn(w http.ResponseWriter, r *http.Request, client auth.Client) (auth.Principal, bool) {
	// Python's Thrift client, under PyHive, remembers a cookie for one request only, and its
	// version 0.16 crashes on any. It repeats its credentials, so it needs one only for Kerberos.
	forgetful := strings.HasPrefix(r.UserAgent(), "Python/THttpClient")

	// The cookie comes first, because some clients go on sending their first Kerberos token.
	if login, value, ok := h.readCookie(r); ok {
		if forgetful {
			h.setCookie(w, value)
		}
		login.Address = client.Address
		return login.Principal, true
	}
	login, err := h.checkCredentials(w, r, client)
	if err != nil {
		h.challenge(w, err)
		return auth.Principal{}, false
	}
	if login.Method == auth.Kerberos || !forgetful && login.Method != "" && login.Method != auth.Certificate {
		h.setCookie(w, h.newCookie(r, login))
	}
	return login.Principal, true
}

func (h *httpServer) checkCredentials(w http.ResponseWriter, r *http.Request, client auth.Client) (auth.Login, error) {
	ctx, cancel := context.WithTimeout(r.Context(), time.Duration(h.HandshakeTimeout))
	defer cancel()
	if user, password, ok := r.BasicAuth(); ok {
		return h.login.RepeatedPassword(ctx, client, user, password)
	}
	scheme, credentials, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	// Hive JDBC writes "Negotiate : TOKEN".
	credentials = strings.TrimLeft(credentials, ": ")
	switch strings.ToLower(strings.TrimSuffix(scheme, ":")) {
	case "bearer":
		return h.login.Token(ctx, client, credentials)
	case "negotiate":
		token, _ := base64.StdEncoding.DecodeString(credentials) // a broken one fails as any other does
		login, accepted, err := h.login.Ticket(ctx, client, token)
		if err == nil && accepted.Reply != nil {
			w.Header().Set("WWW-Authenticate", "Negotiate "+base64.StdEncoding.EncodeToString(accepted.Reply))
		}
		return login, err
	case "":
		if h.login.Open() || client.Certificate != nil && h.login.Accepts(auth.Certificate) {
			return h.login.Unnamed(ctx, client)
		}
		return auth.Login{}, errChallenge
	}
	return auth.Login{}, errors.New("the Authorization header is not well-formed Basic, Bearer or Negotiate")
}

func (h *httpServer) challenge(w http.ResponseWriter, cause error) {
	if h.login.Accepts(auth.Kerberos) {
		w.Header().Add("WWW-Authenticate", "Negotiate")
	}
	if h.login.Accepts(auth.OIDC) {
		w.Header().Add("WWW-Authenticate", "Bearer")
	}
	if h.login.Open() || h.login.AcceptsSecrets() {
		w.Header().Add("WWW-Authenticate", `Basic realm="Kitsune", charset="UTF-8"`)
	}
	http.Error(w, "Kitsune: "+cause.Error(), http.StatusUnauthorized)
}
