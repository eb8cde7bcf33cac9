package auth

import (
	"context"
	"encoding/base64"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth/oidctest"
)

type claims = map[string]any

func newVerifier(tb testing.TB, issuer *oidctest.Issuer, s OIDCSettings) *oidcVerifier {
	tb.Helper()
	s.Issuer, s.Audience = issuer.URL, oidctest.Audience
	a, _ := newAuthenticator(tb, Settings{OIDC: &s})
	return a.oidc
}

func TestTokenNamesItsUserAndGroups(t *testing.T) {
	issuer := oidctest.New(t)
	for _, tt := range []struct {
		settings OIDCSettings
		claims   claims
		want     Principal
	}{
		{OIDCSettings{}, nil, Principal{Name: "alice"}},
		{OIDCSettings{}, claims{"groups": "etl", "aud": []string{"other", oidctest.Audience}}, Principal{Name: "alice", Groups: []string{"etl"}}},
		{OIDCSettings{UserClaim: "upn", GroupsClaim: "realm.roles"}, claims{"upn": "al", "realm": claims{"roles": []string{"a", "b"}}}, Principal{Name: "al", Groups: []string{"a", "b"}}},
		{OIDCSettings{GroupsClaim: "https://example.com/g", JWKSURL: issuer.URL + "/keys"}, claims{"https://example.com/g": []string{"a"}}, Principal{Name: "alice", Groups: []string{"a"}}},
	} {
		login, err := newVerifier(t, issuer, tt.settings).verify(t.Context(), issuer.Token(t, "alice", tt.claims))
		require.NoError(t, err)
		assert.Equal(t, tt.want, login.Principal)
	}
}

func TestTokenRefusals(t *testing.T) {
	issuer := oidctest.New(t)
	with := func(c claims) string { return issuer.Token(t, "alice", c) }
	alice, root := strings.Split(with(nil), "."), strings.Split(issuer.Token(t, "root", nil), ".")
	header := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) + "." }
	v := newVerifier(t, issuer, OIDCSettings{})
	for want, token := range map[string]string{
		"the token expired":    with(claims{"exp": time.Now().Unix() - 1}),
		"has no expiry":        with(claims{"exp": nil}),
		"not valid yet":        with(claims{"nbf": time.Now().Add(time.Hour).Unix()}),
		"audience is":          with(claims{"aud": "other"}),
		"issuer is":            with(claims{"iss": "https://other.example.com"}),
		"no text in the claim": with(claims{"sub": nil}),
		"not a list of names":  with(claims{"groups": []int{1}}),
		"left the groups out":  with(claims{"_claim_names": claims{"groups": "src1"}}),
		"has no signing key":   oidctest.New(t).Token(t, "alice", claims{"iss": issuer.URL}),
		"signature or claims":  alice[0] + "." + root[1] + "." + alice[2],
		`algorithm "none"`:     header(`{"alg":"none"}`) + root[1] + ".",
		`algorithm "HS256"`:    header(`{"alg":"HS256"}`) + root[1] + "." + root[2],
		"over the limit":       with(claims{"padding": strings.Repeat("x", maxTokenSize)}),
	} {
		_, err := v.verify(t.Context(), token)
		assert.ErrorContains(t, err, want)
	}
	_, err := newVerifier(t, issuer, OIDCSettings{UserClaim: "email"}).verify(t.Context(), with(claims{"email": "a@example.com", "email_verified": false}))
	assert.ErrorContains(t, err, "not verified")
}

func TestKeyRotationAndOutage(t *testing.T) {
	issuer := oidctest.New(t)
	synctest.Test(t, func(t *testing.T) {
		v := newVerifier(t, issuer, OIDCSettings{})
		try := func(token string) outcome {
			_, err := v.verify(t.Context(), token)
			return outcomeOf(err)
		}
		first := issuer.Token(t, "alice", nil)
		require.Equal(t, accepted, try(first))

		issuer.Rotate(t)
		second := issuer.Token(t, "alice", nil)
		assert.Equal(t, accepted, try(second), "a new key works at once")
		assert.Equal(t, int64(2), issuer.KeyFetches.Load())
		began := time.Now()
		for range 3 {
			assert.Equal(t, rejected, try(first))
		}
		assert.Equal(t, 3*keysPause, time.Since(began), "unknown keys cannot hurry the fetches")

		issuer.Rotate(t)
		time.Sleep(keysFresh)
		assert.Equal(t, rejected, try(second), "a withdrawn key goes, though no token named the new one")

		third := issuer.Token(t, "alice", nil)
		issuer.Down.Store(true)
		time.Sleep(keysUsable - time.Minute)
		assert.Equal(t, accepted, try(third))
		time.Sleep(time.Minute)
		assert.Equal(t, unavailable, try(third))
		issuer.Down.Store(false)
		assert.Equal(t, accepted, try(third))
	})
}

func TestTokenAsPasswordReachesNoDirectory(t *testing.T) {
	issuer := oidctest.New(t)
	a, _ := newAuthenticator(t, Settings{OIDC: &OIDCSettings{Issuer: issuer.URL, Audience: oidctest.Audience}})
	a.with(LDAP, func(string, string) error { panic("a token was sent on as a password") })
	login, err := a.Password(t.Context(), here, "root", issuer.Token(t, "alice", nil))
	require.NoError(t, err)
	assert.Equal(t, "alice", login.Name)

	view, err := a.Only([]Method{LDAP})
	require.NoError(t, err)
	_, err = view.Password(t.Context(), here, "alice", issuer.Token(t, "alice", nil))
	assert.Same(t, ErrDenied, err)
}

func FuzzToken(f *testing.F) {
	issuer := oidctest.New(f)
	v := newVerifier(f, issuer, OIDCSettings{})
	token := issuer.Token(f, "alice", nil)
	_, err := v.verify(f.Context(), token)
	require.NoError(f, err)
	f.Add(token)
	v.keys.turn <- struct{}{} // so that unknown keys neither fetch nor pause
	over, cancel := context.WithCancel(f.Context())
	cancel()
	f.Fuzz(func(t *testing.T, token string) {
		if login, err := v.verify(over, token); err == nil {
			require.Equal(t, "alice", login.Name)
		}
	})
}
