package transport

import (
	"bufio"
	"encoding/base64"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth/kerberos"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth/kerberos/kerberostest"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth/oidctest"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles/tlstest"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
)

type response struct {
	status int
	header http.Header
	body   string
}

func (r response) cookie() string {
	cookie, _, _ := strings.Cut(r.header.Get("Set-Cookie"), ";")
	return cookie
}

// request takes headers as names and values in turn.
func (c *client) request(method, path, body string, headers ...string) response {
	c.tb.Helper()
	r, err := http.NewRequestWithContext(c.tb.Context(), method, "http://gateway"+path, strings.NewReader(body))
	require.NoError(c.tb, err)
	for pair := range slices.Chunk(headers, 2) {
		r.Header.Add(pair[0], pair[1])
	}
	require.NoError(c.tb, r.Write(c))
	answer, err := http.ReadResponse(bufio.NewReader(c), r)
	require.NoError(c.tb, err)
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	require.NoError(c.tb, err)
	return response{answer.StatusCode, answer.Header, string(text)}
}

func (f *fixture) post(body string, headers ...string) response {
	f.tb.Helper()
	return f.dial().request(http.MethodPost, "/cliservice", body, headers...)
}

func basic(credentials string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(credentials))
}

func TestHTTPRefusalsNameTheirCause(t *testing.T) {
	f := start(t, Settings{Transport: "http", MaxMessageSize: 1 << 10}, auth.Settings{})
	assert.Contains(t, f.dial().request(http.MethodPost, "/", "who").body, "httpPath=cliservice")
	assert.Equal(t, http.StatusMethodNotAllowed, f.dial().request(http.MethodGet, "/cliservice", "").status)
	assert.Equal(t, http.StatusForbidden, f.post("who", "Origin", "https://example.com").status)
	assert.Contains(t, f.post(strings.Repeat("x", 2<<10)).body, "max_message_size of 1024")
	chunked := f.dial()
	chunked.send([]byte("POST /cliservice HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\n\r\n800\r\n" + strings.Repeat("x", 2<<10) + "\r\n0\r\n\r\n"))
	assert.Contains(t, chunked.rest(), "max_message_size of 1024")
	assert.Zero(t, f.calls.Load())

	panicking := f.dial()
	panicking.send([]byte("POST /cliservice HTTP/1.0\r\nContent-Length: 5\r\n\r\npanic"))
	assert.Empty(t, panicking.rest())
	f.requireLogged("handler bug")
	assert.Equal(t, "last words", f.post("fail").body)
	assert.Equal(t, "bob@127.0.0.1", f.post("who", "Authorization", basic("bob:")).body)
	f.await(func() bool { return f.ended.Load() == 3 })
	assert.Zero(t, f.dropped.Load())
}

func TestCookieStandsInForTheLoginThatEarnedIt(t *testing.T) {
	settings := passwords(t)
	f := start(t, Settings{Transport: "http"}, settings)
	challenge := f.post("who")
	assert.Equal(t, http.StatusUnauthorized, challenge.status)
	assert.Contains(t, challenge.header.Get("WWW-Authenticate"), "Basic")
	denied := f.post("who", "Authorization", basic("alice:guess"))
	assert.Equal(t, "Kitsune: authentication failed\n", denied.body)
	assert.Empty(t, denied.cookie())

	cookie := f.post("who", "Authorization", basic("alice:alice-pw")).cookie()
	assert.Equal(t, "alice@127.0.0.1", f.post("who", "Cookie", cookie).body)
	assert.Equal(t, "bob@127.0.0.1", f.post("who", "Cookie", cookie, "Authorization", basic("bob:bob-pw")).body)
	assert.Equal(t, http.StatusUnauthorized, f.post("who", "Cookie", cookie, "Authorization", basic("bob:guess")).status)

	payloadText, mac, _ := strings.Cut(strings.TrimPrefix(cookie, cookieName+"="), ".")
	payload, err := cookieEncoding.DecodeString(payloadText)
	require.NoError(t, err)
	forged := cookieEncoding.EncodeToString([]byte(strings.Replace(string(payload), "alice", "bob", 1)))
	for _, value := range []string{forged + "." + mac, forged, ""} {
		assert.Equal(t, http.StatusUnauthorized, f.post("who", "Cookie", cookieName+"="+value).status)
	}
	otherKeyring := start(t, Settings{Transport: "http"}, settings)
	assert.Equal(t, http.StatusUnauthorized, otherKeyring.post("who", "Cookie", cookie).status)

	otherMethod, err := listen(t, Settings{Transport: "http"}, auth.Settings{Saslauthd: &auth.SaslauthdSettings{Socket: "unused"}})
	require.NoError(t, err)
	otherMethod.signer = f.signer
	otherMethod.Start(otherMethod)
	assert.Equal(t, http.StatusUnauthorized, otherMethod.post("who", "Cookie", cookie).status)
}

func TestCookieEndsWithItsLifetimeOrItsToken(t *testing.T) {
	issuer := oidctest.New(t)
	settings := auth.Settings{OIDC: &auth.OIDCSettings{Issuer: issuer.URL, Audience: oidctest.Audience}}
	for lifetime, tokenLife := range map[time.Duration]time.Duration{time.Millisecond: time.Hour, time.Hour: 2 * time.Second} {
		f := start(t, Settings{Transport: "http", CookieLifetime: units.Duration(lifetime)}, settings)
		token := issuer.Token(t, "alice", map[string]any{"exp": time.Now().Add(tokenLife).Unix()})
		cookie := f.post("who", "Authorization", "bearer "+token).cookie()
		require.NotEmpty(t, cookie)
		c := f.dial()
		f.await(func() bool {
			return c.request(http.MethodPost, "/cliservice", "who", "Cookie", cookie).status == http.StatusUnauthorized
		})
	}
}

func TestNegotiateAndPythonsCookies(t *testing.T) {
	const python = "Python/THttpClient (app.py)"
	kdc, settings := kerberostest.NewIssuer(t, "secret", service), passwords(t)
	settings.Kerberos = &kerberos.Settings{Keytab: kdc.Keytab, Principals: []string{service}}
	f := start(t, Settings{Transport: "http"}, settings)
	assert.Equal(t, "Negotiate", f.post("who").header.Get("WWW-Authenticate"))

	header := "Negotiate " + base64.StdEncoding.EncodeToString(kdc.Issue(t, "alice@EXAMPLE.COM", service).Token(t))
	cookie := ""
	for range 3 {
		r := f.post("who", "Authorization", header, "User-Agent", python, "Cookie", cookie)
		require.Equal(t, "alice@127.0.0.1", r.body)
		cookie = r.cookie()
	}
	assert.Equal(t, http.StatusUnauthorized, f.post("who", "Authorization", header).status)
	f.requireLogged("the token is a replay")

	for _, spelling := range []string{"Negotiate : ", "Negotiate: ", "negotiate  "} {
		token := base64.StdEncoding.EncodeToString(kdc.Issue(t, "alice@EXAMPLE.COM", service).Token(t))
		assert.Equal(t, "alice@127.0.0.1", f.post("who", "Authorization", spelling+token).body, spelling)
	}

	r := f.post("who", "Authorization", basic("bob:bob-pw"), "User-Agent", python)
	assert.Equal(t, "bob@127.0.0.1", r.body)
	assert.Empty(t, r.cookie())
}

func TestHTTPS(t *testing.T) {
	ca, settings := tlstest.NewAuthority(t), passwords(t)
	settings.Certificate = true
	f := start(t, Settings{Transport: "http", HTTPPath: "/sql/", TLS: serverTLS(t, ca)}, settings)
	assert.Equal(t, "etl@127.0.0.1", f.dial().secure(ca.Client(ca.Issue(t, "etl"))).request(http.MethodPost, "/sql", "who").body)
	r := f.dial().secure(ca.Client(nil)).request(http.MethodPost, "/sql", "who", "Authorization", basic("bob:bob-pw"))
	assert.Contains(t, r.header.Get("Set-Cookie"), "HttpOnly; Secure")
	assert.Contains(t, f.post("who").body, "requires TLS")
}

func TestHTTPConnectionMustLogInWithinTheHandshakeTimeout(t *testing.T) {
	f := start(t, Settings{Transport: "http", HandshakeTimeout: units.Duration(500 * time.Millisecond)}, passwords(t))
	known, stranger := f.dial(), f.dial()
	alice := func() int {
		return known.request(http.MethodPost, "/cliservice", "who", "Authorization", basic("alice:alice-pw")).status
	}
	require.Equal(t, http.StatusOK, alice())
	require.Equal(t, http.StatusUnauthorized, stranger.request(http.MethodPost, "/cliservice", "who").status)
	assert.Empty(t, stranger.rest())
	assert.Equal(t, http.StatusOK, alice())
}

func TestFullHTTPListenerSaysToTryAgain(t *testing.T) {
	f := start(t, Settings{Transport: "http", MaxConnections: 1}, auth.Settings{})
	assert.Equal(t, http.StatusOK, f.post("hello").status)
	assert.Equal(t, http.StatusServiceUnavailable, f.post("hello").status)
}

func TestHTTPServesUntilClose(t *testing.T) {
	f := start(t, Settings{Transport: "http"}, auth.Settings{})
	f.StopAccepting()
	assert.Equal(t, "hello", f.post("hello").body)
	f.dial().send([]byte("POST /cliservice HTTP/1.0\r\nContent-Length: 5\r\n\r\nblock"))
	f.await(func() bool { return f.calls.Load() == 2 })
	f.Close()
	assert.EqualValues(t, 2, f.ended.Load())
}

func FuzzCookie(f *testing.F) {
	server := start(f, Settings{Transport: "http"}, passwords(f))
	f.Add(server.post("who", "Authorization", basic("alice:alice-pw")).cookie())
	f.Fuzz(func(t *testing.T, cookie string) {
		if login, _, ok := server.listeners[0].http.readCookie(&http.Request{Header: http.Header{"Cookie": {cookie}}}); ok {
			require.Equal(t, "alice", login.Name)
		}
	})
}
