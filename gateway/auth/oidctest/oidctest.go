// Package oidctest is an OpenID Connect issuer for tests: discovery, keys and signed tokens. It is
// never linked into a binary.
package oidctest

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/stretchr/testify/require"
)

// Audience is the audience of tokens unless a test says otherwise.
const Audience = "kitsune"

// Issuer serves on loopback until its test ends.
type Issuer struct {
	URL        string
	Down       atomic.Bool  // makes it answer 503
	KeyFetches atomic.Int64 // counts requests for its keys

	key atomic.Pointer[jose.JSONWebKey]
}

// New starts an issuer.
func New(tb testing.TB) *Issuer {
	tb.Helper()
	i := &Issuer{}
	i.Rotate(tb)
	server := httptest.NewServer(i)
	tb.Cleanup(server.Close)
	i.URL = server.URL
	return i
}

func (i *Issuer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch {
	case i.Down.Load():
		w.WriteHeader(http.StatusServiceUnavailable)
	case r.URL.Path == "/.well-known/openid-configuration":
		_ = json.NewEncoder(w).Encode(map[string]string{"issuer": i.URL, "jwks_uri": i.URL + "/keys"})
	case r.URL.Path == "/keys":
		i.KeyFetches.Add(1)
		_ = json.NewEncoder(w).Encode(map[string][]any{"keys": {map[string]string{"kty": "not-yet-invented"}, i.key.Load().Public()}})
	default:
		http.NotFound(w, r)
	}
}

// Rotate withdraws the signing key and publishes a new one.
func (i *Issuer) Rotate(tb testing.TB) {
	tb.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(tb, err)
	i.key.Store(&jose.JSONWebKey{Key: key, KeyID: rand.Text(), Use: "sig"})
}

// Token signs a token for user that lasts a day. Claims in changes replace its own, and nil removes one.
func (i *Issuer) Token(tb testing.TB, user string, changes map[string]any) string {
	tb.Helper()
	claims := map[string]any{"iss": i.URL, "aud": Audience, "sub": user, "exp": time.Now().Add(24 * time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: i.key.Load()}, nil)
	require.NoError(tb, err)
	token, err := jwt.Signed(signer).Claims(claims).Serialize()
	require.NoError(tb, err)
	return token
}
