//go:build linux

package auth

import (
	"net"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth/kerberos/kerberostest"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles/tlstest"
)

// TestKerberosTickets presents the KDC's tickets in ways that no client library would.
func TestKerberosTickets(t *testing.T) {
	k := startKDC(t)
	g := startGateway(t, tlstest.NewAuthority(t), config{authentication: "kerberos: " + k.settings()})
	present := func(t *testing.T, ticket kerberostest.Ticket, edits ...func(*types.Authenticator)) func() []string {
		return func() []string {
			return []string{g.bySASL(t, "GSSAPI", ticket.Token(t, edits...)), g.byHTTP(t, "Negotiate", ticket.Token(t, edits...))}
		}
	}
	accepted := []string{"", ""}

	t.Run("each configured service, and the trusted realm", func(t *testing.T) {
		for _, service := range []string{"kitsune", "hive", "HTTP"} {
			assert.Equal(t, accepted, present(t, k.ticket(t, "alice@HOME.TEST", service))(), service)
		}
		assert.Equal(t, accepted, present(t, k.ticket(t, "carol@PARTNER.TEST", "kitsune"))())
	})
	t.Run("SPNEGO, with the gateway proving itself", func(t *testing.T) {
		_, port, _ := net.SplitHostPort(g.http)
		assert.Equal(t, "alice@HOME.TEST", k.python(t, k.kinit(t, "alice@HOME.TEST"), nil, "testdata/spnego.py", port, g.ca.CertFile))
	})
	t.Run("wrong service", func(t *testing.T) {
		g.refusesBoth(t, "the ticket is for the service", present(t, k.ticket(t, "alice@HOME.TEST", "hdfs")))
	})
	t.Run("a namesake in the trusted realm", func(t *testing.T) {
		g.refusesBoth(t, "no auth_to_local rule applies", present(t, k.ticket(t, "alice@PARTNER.TEST", "kitsune")))
	})
	t.Run("a realm that the ticket does not vouch for", func(t *testing.T) {
		claimHome := func(a *types.Authenticator) { a.CRealm = "HOME.TEST" }
		g.refusesBoth(t, "which its ticket does not vouch for", present(t, k.ticket(t, "alice@PARTNER.TEST", "kitsune"), claimHome))
	})
	t.Run("replayed, on either listener", func(t *testing.T) {
		token := k.ticket(t, "alice@HOME.TEST", "kitsune").Token(t)
		require.Empty(t, g.bySASL(t, "GSSAPI", token))
		g.refusesBoth(t, "the token is a replay", func() []string { return []string{g.bySASL(t, "GSSAPI", token), g.byHTTP(t, "Negotiate", token)} })
	})
	t.Run("expired", func(t *testing.T) {
		ticket := k.ticket(t, "alice@HOME.TEST", "kitsune", "-l", "3s")
		time.Sleep(3 * time.Second)
		g.refusesBoth(t, "the ticket expired", present(t, ticket))
	})
	t.Run("keytab rotation", func(t *testing.T) {
		old := k.ticket(t, "alice@HOME.TEST", "kitsune")
		k.admin(t, "HOME.TEST", "ktadd -k "+k.keytab+" kitsune/localhost")
		fresh := k.ticket(t, "alice@HOME.TEST", "kitsune")
		await(t, "the new key", func() bool { return g.bySASL(t, "GSSAPI", fresh.Token(t)) == "" })
		assert.Equal(t, accepted, present(t, old)())

		k.admin(t, "HOME.TEST", "ktremove -k "+k.keytab+" kitsune/localhost old")
		await(t, "the old key to go", func() bool { return g.bySASL(t, "GSSAPI", old.Token(t)) != "" })
		g.refusesBoth(t, "opens the ticket, which names version", present(t, old))
		assert.Equal(t, accepted, present(t, fresh)())
	})
}
