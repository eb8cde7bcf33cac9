//go:build linux

package auth

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth/oidctest"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles/tlstest"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

// site is a gateway with every method on, the servers behind them, and one engine for everyone.
type site struct {
	*gateway
	kdc       *kdc
	directory *directory
	issuer    *oidctest.Issuer

	// Listeners without TLS. The first offers every quality of protection and only Kerberos.
	protected, plain, plainHTTP string
}

const siteTerraform = `
terraform {
  required_providers {
    kitsune = { source = "registry.terraform.io/kitsune-sql/kitsune" }
  }
}

resource "kitsune_engine_pool" "shared" {
  name          = "shared"
  driver_memory = "1g"
}

resource "kitsune_share_policy" "research" {
  name        = "research"
  priority    = 10
  match       = { requested_clusters = ["research"] }
  pool        = kitsune_engine_pool.shared.name
  share_level = "SERVER"
}

resource "kitsune_share_policy" "known" {
  name        = "known"
  match       = { groups = ["analysts", "etl"], users = ["hue", "dave", "carol.partner"] }
  pool        = kitsune_engine_pool.shared.name
  share_level = "SERVER"
}

resource "kitsune_queue_mapping" "everyone" {
  name           = "everyone"
  queue          = "general"
  allowed_queues = ["urgent"]
}

resource "kitsune_impersonation_rule" "hue" {
  name                = "hue"
  authenticated_users = ["hue"]
  groups              = ["analysts"]
  client_cidrs        = ["127.0.0.1"]
}

resource "kitsune_impersonation_rule" "elsewhere" {
  name                = "elsewhere"
  authenticated_users = ["dave"]
  users               = ["*"]
  client_cidrs        = ["192.0.2.0/24"]
}
`

func TestWithSpark(t *testing.T) {
	ca := tlstest.NewAuthority(t)
	s := &site{
		kdc: startKDC(t), directory: startDirectory(t, ca), issuer: oidctest.New(t),
		protected: stack.FreeAddress(t), plain: stack.FreeAddress(t), plainHTTP: stack.FreeAddress(t),
	}
	socket, _ := startSaslauthd(t)
	s.gateway = startGateway(t, ca, config{
		spark: true,
		authentication: fmt.Sprintf("kerberos: %s, ldap: %s, saslauthd: {socket: %s}, oidc: {issuer: '%s', audience: %s}",
			s.kdc.settings(), s.directory.settings(ca), socket, s.issuer.URL, oidctest.Audience),
		listeners: fmt.Sprintf("{address: '%s', methods: [kerberos], sasl_qop: [auth, auth-int, auth-conf]}, {address: '%s'}, {address: '%s', transport: http, cookie_lifetime: 2s}",
			s.protected, s.plain, s.plainHTTP),
		rest: "groups: {cache_ttl: 1s}\nlog_level: debug",
	})
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(siteTerraform), 0o600))
	for _, command := range [][]string{{"init"}, {"apply", "-auto-approve"}} {
		_, err := s.Terraform(t.Context(), dir, command...)
		require.NoError(t, err)
	}

	t.Run("handles", s.testHandles)
	t.Run("impersonation", s.testImpersonation)
	t.Run("beeline", s.testBeeline)
	t.Run("python", s.testPython)
	t.Run("revocation", s.testRevocation) // last, since it stops the directory
}
