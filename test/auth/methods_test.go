//go:build linux

package auth

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth/oidctest"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles/tlstest"
)

func passwordFile(t *testing.T, users ...string) string {
	t.Helper()
	var lines []byte
	for _, user := range users {
		hash, err := bcrypt.GenerateFromPassword([]byte(passwordOf(user)), bcrypt.MinCost)
		require.NoError(t, err)
		lines = fmt.Appendf(lines, "%s:%s\n", user, hash)
	}
	return newHome(t).write(t, "passwords", "%s", lines)
}

func TestSeveralMethodsOnOneListener(t *testing.T) {
	ca, issuer := tlstest.NewAuthority(t), oidctest.New(t)
	socket, stopSaslauthd := startSaslauthd(t)
	g := startGateway(t, ca, config{authentication: fmt.Sprintf(
		"password_file: %s, ldap: %s, saslauthd: {socket: %s}, oidc: {issuer: '%s', audience: %s}, certificate: true",
		passwordFile(t, "frank"), startDirectory(t, ca).settings(ca), socket, issuer.URL, oidctest.Audience)})
	g.revealIdentities(t, "analysts", "etl")

	t.Run("password file", func(t *testing.T) {
		g.admits(t, "frank", "frank-pw", "frank in no group")
		g.refuses(t, "frank", "guess", "password_file: wrong password")
	})
	t.Run("LDAP", func(t *testing.T) { g.admits(t, "alice", "alice-pw", "alice in analysts") })
	t.Run("PAM", func(t *testing.T) {
		g.admits(t, "dave", "dave-pw", "dave in no group")
		g.refuses(t, "dave", "guess", "PAM auth error")
		g.refuses(t, "erin", "erin-pw", "PAM acct error")
		g.refuses(t, "erin", strings.Repeat("x", 300), "saslauthd's limit")
		stopSaslauthd()
		g.refuses(t, "dave", "another guess", "outcome=unavailable")
	})
	t.Run("token", func(t *testing.T) {
		g.admits(t, "token", issuer.Token(t, "grace", map[string]any{"groups": []string{"etl"}}), "grace in etl")
		g.admits(t, "token", issuer.Token(t, "alice", nil), "alice in analysts")
		g.refuses(t, "token", issuer.Token(t, "grace", map[string]any{"exp": time.Now().Unix()}), "the token expired")
		g.refuses(t, "token", issuer.Token(t, "grace", map[string]any{"aud": "another"}), "the token's audience")
		withdrawn := issuer.Token(t, "grace", nil)
		issuer.Rotate(t)
		g.admits(t, "token", issuer.Token(t, "grace", nil), "grace in no group")
		g.refuses(t, "token", withdrawn, "has no signing key")
	})
	t.Run("client certificate", func(t *testing.T) {
		assert.Equal(t, []string{"bob in etl", "bob in etl"}, g.attempts(t, "anonymous", "", ca.Client(ca.Issue(t, "bob"))))
		assert.NotContains(t, g.attempts(t, "anonymous", "", ca.Client(tlstest.NewAuthority(t).Issue(t, "bob"))), "bob in etl")
		await(t, "the cause", func() bool { return strings.Count(g.Log(), "certificate signed by unknown authority") == 2 })
	})
}

func TestFailuresAreThrottledAndCounted(t *testing.T) {
	g := startGateway(t, tlstest.NewAuthority(t), config{
		authentication: "throttle: {failures_per_user: 2, window: 3s}, password_file: " + passwordFile(t, "alice", "bob"),
	})
	g.revealIdentities(t)
	g.refuses(t, "alice", "guess", "outcome=rejected")
	g.refuses(t, "alice", "alice-pw", "outcome=throttled")
	g.admits(t, "bob", "bob-pw", "bob in no group")

	response, err := http.Get(g.Endpoint + "/metrics")
	require.NoError(t, err)
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	for _, outcome := range []string{"accepted", "rejected", "throttled"} {
		assert.Contains(t, string(metrics), `kitsune_logins_total{credential="password",outcome="`+outcome+`"} 2`)
	}
	await(t, "the window to end", func() bool { return g.attempts(t, "alice", "alice-pw", nil)[0] == "alice in no group" })
}

func TestAdminAPITakesTokens(t *testing.T) {
	issuer := oidctest.New(t)
	g := startGateway(t, tlstest.NewAuthority(t), config{
		rest: fmt.Sprintf("admin: {oidc: {issuer: '%s', audience: admin, roles: [{group: platform, role: read-only}]}}", issuer.URL),
	})
	list := func(audience, group string, life time.Duration) error {
		token := issuer.Token(t, "alice", map[string]any{"aud": audience, "groups": []string{group}, "exp": time.Now().Add(life).Unix()})
		client, err := api.NewClient(api.Connection{Endpoints: []string{g.Endpoint}, Token: token})
		require.NoError(t, err)
		defer client.Close()
		_, err = client.Sessions(t.Context())
		return err
	}
	assert.NoError(t, list("admin", "platform", time.Hour))
	assert.ErrorContains(t, list("admin", "analysts", time.Hour), "none of the groups")
	assert.ErrorContains(t, list("admin", "platform", -time.Second), "not valid")
	assert.ErrorContains(t, list(oidctest.Audience, "platform", time.Hour), "not valid")
}
