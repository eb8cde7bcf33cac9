//go:build linux

package auth

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles/tlstest"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

// gateway has a binary and an HTTP listener, both under TLS, before any others.
type gateway struct {
	*stack.Gateway
	ca   *tlstest.Certificate
	http string
}

// config is the server's file in parts. Each is YAML in flow style, without its outer brackets.
type config struct {
	authentication string
	listeners      string // further ones
	rest           string // whole top-level lines
	spark          bool
}

func startGateway(t *testing.T, ca *tlstest.Certificate, c config) *gateway {
	t.Helper()
	g, own := &gateway{ca: ca, http: stack.FreeAddress(t)}, ca.Issue(t, "gateway")
	g.Gateway = stack.Start(t, stack.Options{NoSpark: !c.spark, Config: fmt.Sprintf(`
listeners: [
  {address: '%s', tls: &tls {cert_file: %q, key_file: %q, client_ca_file: %q}},
  {address: '%s', transport: http, tls: *tls}, %s]
authentication: {%s}
%s
`, stack.FreeAddress(t), own.CertFile, own.KeyFile, ca.CertFile, g.http, c.listeners, c.authentication, c.rest)})
	return g
}

// revealIdentities makes the gateway refuse every session, naming its user, and its group if that
// is one of these. That shows whom a login became without starting Spark.
func (g *gateway) revealIdentities(t *testing.T, groups ...string) {
	t.Helper()
	require.NoError(t, g.Apply(t.Context(), &api.SharePolicy{Name: "rest", Priority: new(200), Effect: "deny", Message: "[no group]"}))
	for _, group := range groups {
		require.NoError(t, g.Apply(t.Context(), &api.SharePolicy{
			Name: group, Match: &api.Match{Groups: []string{group}}, Effect: "deny", Message: "[" + group + "]",
		}))
	}
}

var revelation = regexp.MustCompile(`denies (.*): \[(.*?)\]`)

// identity reads a refusal of revealIdentities as "user in group". Other text comes back as it is.
func identity(refusal string) string {
	if m := revelation.FindStringSubmatch(refusal); m != nil {
		return m[1] + " in " + m[2]
	}
	return refusal
}

// open opens a session on one of the two listeners.
func (g *gateway) open(t *testing.T, o hs2client.Options) (*hs2client.Session, error) {
	t.Helper()
	if o.TLS == nil {
		o.TLS = g.ca.Client(nil)
	}
	if o.Transport == hs2client.HTTP {
		return hs2client.Open(t.Context(), g.http, o)
	}
	return hs2client.Open(t.Context(), g.SQL, o)
}

// attempts tries a login on both transports, under revealIdentities, and returns how each ended.
func (g *gateway) attempts(t *testing.T, user, password string, secure *tls.Config) (ends []string) {
	t.Helper()
	for _, transport := range []hs2client.Transport{hs2client.Binary, hs2client.HTTP} {
		_, err := g.open(t, hs2client.Options{User: user, Password: password, Transport: transport, TLS: secure})
		require.Error(t, err)
		ends = append(ends, identity(err.Error()))
	}
	return ends
}

func (g *gateway) admits(t *testing.T, user, password, want string) {
	t.Helper()
	assert.Equal(t, []string{want, want}, g.attempts(t, user, password, nil))
}

func (g *gateway) refuses(t *testing.T, user, password, cause string) {
	t.Helper()
	g.refusesBoth(t, cause, func() []string { return g.attempts(t, user, password, nil) })
}

// refusesBoth checks that on each transport the log gets the cause, and the client does not.
func (g *gateway) refusesBoth(t *testing.T, cause string, attempts func() []string) {
	t.Helper()
	before := len(g.Log())
	for _, end := range attempts() {
		assert.Regexp(t, `Kitsune: authentication failed\W*$`, end)
	}
	logged := g.Log()[before:]
	assert.Equal(t, 2, strings.Count(logged, cause), "%q in %s", cause, logged)
}

// bySASL sends a mechanism's first response. It returns the refusal, if the answer is one.
func (g *gateway) bySASL(t *testing.T, mechanism string, response []byte) (refusal string) {
	t.Helper()
	conn, err := tls.Dial("tcp", g.SQL, g.ca.Client(nil))
	require.NoError(t, err)
	defer conn.Close()
	_, err = conn.Write(slices.Concat(
		binary.BigEndian.AppendUint32([]byte{1}, uint32(len(mechanism))), []byte(mechanism),
		binary.BigEndian.AppendUint32([]byte{2}, uint32(len(response))), response))
	require.NoError(t, err)
	var header [5]byte
	_, err = io.ReadFull(conn, header[:])
	require.NoError(t, err)
	if header[0] != 3 {
		return ""
	}
	text, err := io.ReadAll(conn)
	require.NoError(t, err)
	return string(text)
}

// byHTTP sends an Authorization header. It returns the refusal, if the answer has no cookie.
func (g *gateway) byHTTP(t *testing.T, scheme string, credentials []byte) (refusal string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, "https://"+g.http+"/cliservice", http.NoBody)
	require.NoError(t, err)
	request.Header.Set("Authorization", scheme+" "+base64.StdEncoding.EncodeToString(credentials))
	response, err := (&http.Transport{TLSClientConfig: g.ca.Client(nil), DisableKeepAlives: true}).RoundTrip(request)
	require.NoError(t, err)
	defer response.Body.Close()
	if len(response.Cookies()) > 0 {
		return ""
	}
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.Status + " " + string(text)
}
