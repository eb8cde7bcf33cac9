//go:build linux

package auth

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles/tlstest"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

const awkwardName = "o(brien), *j+"

func TestLDAP(t *testing.T) {
	ca := tlstest.NewAuthority(t)
	d := startDirectory(t, ca)
	start := func(t *testing.T, format string, args ...any) *gateway {
		t.Helper()
		g := startGateway(t, ca, config{authentication: "throttle: {failures_per_user: 50}, ldap: {" + fmt.Sprintf(format, args...) + "}"})
		g.revealIdentities(t, "analysts", "etl")
		return g
	}
	direct := strings.Replace(d.searching(), "user_base_dn: '", "user_dn: 'uid={user},", 1)

	for name, settings := range map[string]string{
		"search then bind, over LDAPS": fmt.Sprintf("urls: ['%s'], %s", d.ldaps, d.searching()),
		"direct bind, with StartTLS":   fmt.Sprintf("urls: ['%s'], start_tls: true, %s", d.ldap, direct),
	} {
		t.Run(name, func(t *testing.T) {
			g := start(t, "ca_file: %q, %s", ca.CertFile, settings)
			g.admits(t, "alice", "alice-pw", "alice in analysts")
			g.admits(t, " ALICE", "alice-pw", "alice in analysts")
			g.admits(t, "bob", "bob-pw", "bob in etl")
			g.admits(t, "hue", "hue-pw", "hue in no group")
			g.admits(t, awkwardName, passwordOf(awkwardName), awkwardName+" in analysts")

			g.refuses(t, "alice", "bob-pw", "Invalid Credentials")
			g.refusesBoth(t, "the password is empty", func() []string {
				return []string{g.bySASL(t, "PLAIN", []byte("\x00alice\x00")), g.byHTTP(t, "Basic", []byte("alice:"))}
			})
			for _, injection := range []string{"al*", "alice)(uid=*", `\61lice`} {
				g.refuses(t, injection, "alice-pw", "outcome=rejected")
			}
			g.refuses(t, "twin,ou=former", "twin-pw", "outcome=rejected")
			assert.NotContains(t, g.Log(), "-pw")
		})
	}
	t.Run("filters narrow, and must find one entry", func(t *testing.T) {
		g := start(t, "urls: ['%s'], ca_file: %q, user_filter: '(&(uid={user})(!(uid=bob)))', %s", d.ldaps, ca.CertFile, d.searching())
		g.refuses(t, "bob", "bob-pw", "no such user")
		g.refuses(t, "twin", "twin-pw", "more than one entry")
		g = start(t, "urls: ['%s'], ca_file: %q, user_filter: '(&(uid={user})(!(uid=bob)))', %s", d.ldaps, ca.CertFile, direct)
		g.refuses(t, "bob", "bob-pw", "does not match user_filter")
	})
	t.Run("a searcher who cannot read is an error, not an absence of groups", func(t *testing.T) {
		g := start(t, "urls: ['%s'], ca_file: %q, user_dn: 'uid={user},ou=people,dc=test', group_base_dn: 'ou=groups,dc=test'", d.ldaps, ca.CertFile)
		assert.Contains(t, g.attempts(t, "alice", "alice-pw", nil)[0], "is hidden from bind_dn")
	})
	t.Run("an untrusted directory gets no password", func(t *testing.T) {
		for _, url := range []string{d.ldaps, d.ldap} {
			g := start(t, "urls: ['%s'], start_tls: true, ca_file: %q, %s", url, tlstest.NewAuthority(t).CertFile, d.searching())
			g.refuses(t, "alice", "alice-pw", "certificate signed by unknown authority")
		}
	})
	t.Run("past a dead server and a silent one", func(t *testing.T) {
		silent, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer silent.Close()
		g := start(t, "urls: ['ldaps://%s', 'ldap://%s', '%s'], timeout: 2s, ca_file: %q, %s", stack.FreeAddress(t), silent.Addr(), d.ldaps, ca.CertFile, d.searching())
		g.admits(t, "alice", "alice-pw", "alice in analysts")
	})
}

func TestNobodyGetsInOnStaleGroupsWhileTheDirectoryIsDown(t *testing.T) {
	ca := tlstest.NewAuthority(t)
	d := startDirectory(t, ca)
	g := startGateway(t, ca, config{authentication: "certificate: true, ldap: " + d.settings(ca), rest: "groups: {cache_ttl: 3s}"})
	g.revealIdentities(t, "analysts")
	byCertificate := func(user string) string {
		_, err := g.open(t, hs2client.Options{User: user, TLS: ca.Client(ca.Issue(t, user))})
		require.Error(t, err)
		return identity(err.Error())
	}
	assert.Contains(t, byCertificate("ALICE"), `the directory knows this user as "alice"`)
	require.Equal(t, "alice in analysts", byCertificate("alice"))

	d.stop()
	assert.Equal(t, "alice in analysts", byCertificate("alice"), "within the cache's life")
	assert.Regexp(t, `look up the groups(?s:.*)\[layer: directory\]$`, byCertificate("bob"))
	g.refuses(t, "alice", "alice-pw", "outcome=unavailable")
	await(t, "alice's groups to lapse", func() bool { return strings.Contains(byCertificate("alice"), "look up the groups") })
}
