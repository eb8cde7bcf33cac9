//go:build linux

package auth

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles/tlstest"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

// TestRulesSeeTheClientBehindABalancer has clients at 127.0.0.1, and HAProxy calling the gateway
// from 127.0.0.2.
func TestRulesSeeTheClientBehindABalancer(t *testing.T) {
	ca := tlstest.NewAuthority(t)
	binary, web := stack.FreeAddress(t), stack.FreeAddress(t)
	g := startGateway(t, ca, config{
		authentication: "password_file: " + passwordFile(t, "alice"),
		listeners: fmt.Sprintf(`{address: '%s', tls: *tls, trusted_proxies: [127.0.0.2]},
  {address: '%s', transport: http, proxy_ends_tls: true, trusted_proxies: [127.0.0.2/32]}`, binary, web),
	})
	g.revealIdentities(t)
	require.NoError(t, g.Apply(t.Context(), &api.SharePolicy{
		Name: "office", Match: &api.Match{ClientCIDRs: []string{"127.0.0.1"}}, Effect: "deny", Message: "[the office]",
	}))

	h, own := newHome(t), ca.Issue(t, "balancer")
	v1, v2, forwarding, untrusted := stack.FreeAddress(t), stack.FreeAddress(t), stack.FreeAddress(t), stack.FreeAddress(t)
	h.serve(t, untrusted, "haproxy", "-db", "-f", h.write(t, "haproxy.cfg", `global
  maxconn 100
defaults
  timeout connect 10s
  timeout client 1m
  timeout server 1m
  source 127.0.0.2
listen v1
  bind %[1]s
  server gateway %[5]s send-proxy
listen v2
  bind %[2]s
  server gateway %[5]s send-proxy-v2
listen forwarding
  bind %[3]s ssl crt %[7]s
  mode http
  option forwardfor
  server gateway %[6]s
listen untrusted
  bind %[4]s
  server gateway %[5]s send-proxy-v2 source 127.0.0.3
`, v1, v2, forwarding, untrusted, binary, web, h.adopt(t, "own.pem", own.CertFile, own.KeyFile)))

	open := func(address string, transport hs2client.Transport, password string) string {
		_, err := hs2client.Open(t.Context(), address, hs2client.Options{User: "alice", Password: password, Transport: transport, TLS: ca.Client(nil)})
		require.Error(t, err)
		return identity(err.Error())
	}
	for address, transport := range map[string]hs2client.Transport{v1: hs2client.Binary, v2: hs2client.Binary, forwarding: hs2client.HTTP} {
		assert.Equal(t, "alice in the office", open(address, transport, "alice-pw"))
		before := len(g.Log())
		open(address, transport, "guess")
		assert.Contains(t, g.Log()[before:], "user=alice client=127.0.0.1 outcome=rejected")
	}
	assert.NotContains(t, open(untrusted, hs2client.Binary, "alice-pw"), "alice in")
	assert.Contains(t, g.Log(), `client=127.0.0.3 cause="a PROXY header came from a peer`)
}
