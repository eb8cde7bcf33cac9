package transport

import (
	"net"
	"net/http"
	"testing"

	"github.com/pires/go-proxyproto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles/tlstest"
)

func networks(t *testing.T, texts ...string) []Network {
	t.Helper()
	list := make([]Network, len(texts))
	for i, text := range texts {
		require.NoError(t, list[i].UnmarshalText([]byte(text)))
	}
	return list
}

// dialFor connects as a balancer would for a client at address.
func (f *fixture) dialFor(version byte, address string) *client {
	f.tb.Helper()
	from := &net.TCPAddr{IP: net.ParseIP(address), Port: 1}
	header, err := proxyproto.HeaderProxyFromAddrs(version, from, from).Format()
	require.NoError(f.tb, err)
	c := f.dial()
	c.send(header)
	return c
}

func TestProxyProtocol(t *testing.T) {
	ca := tlstest.NewAuthority(t)
	f := start(t, Settings{TrustedProxies: networks(t, "127.0.0.1"), TLS: serverTLS(t, ca)}, passwords(t))
	login := func(version byte, address, password string) (*client, error) {
		c := f.dialFor(version, address).secure(ca.Client(nil))
		return c, c.plain("alice", password)
	}
	for version, address := range map[byte]string{1: "192.0.2.7", 2: "2001:db8::7"} {
		c, err := login(version, address, "alice-pw")
		require.NoError(t, err)
		assert.Equal(t, "alice@"+address, c.call("who"))
	}
	require.ErrorContains(t, f.dial().plain("alice", "alice-pw"), "must begin with a PROXY protocol header")

	for range 6 {
		_, err := login(2, "192.0.2.66", "guess")
		require.Error(t, err)
	}
	f.requireLogged("client=192.0.2.66 outcome=throttled")
	_, err := login(2, "192.0.2.7", "alice-pw")
	assert.NoError(t, err, "the balancer's other clients are not throttled")
}

func TestNobodyElseCanClaimAnAddress(t *testing.T) {
	elsewhere := networks(t, "10.0.0.0/8")
	claimant := start(t, Settings{TrustedProxies: elsewhere}, auth.Settings{}).dialFor(1, "192.0.2.7")
	assert.Contains(t, claimant.rest(), "do not allow to send one")

	f := start(t, Settings{Transport: "http", TrustedProxies: elsewhere}, auth.Settings{})
	assert.Equal(t, "anonymous@127.0.0.1", f.post("who", "X-Forwarded-For", "192.0.2.7").body)

	// A balancer that speaks PROXY passes the client's own headers through.
	c := start(t, Settings{Transport: "http", TrustedProxies: networks(t, "127.0.0.1"), ProxyProtocol: true}, auth.Settings{}).dialFor(2, "192.0.2.7")
	c.send([]byte("POST /cliservice HTTP/1.0\r\nX-Forwarded-For: 192.0.2.8\r\nContent-Length: 3\r\n\r\nwho"))
	assert.Contains(t, c.rest(), "anonymous@192.0.2.7")

	direct := start(t, Settings{TrustedProxies: elsewhere, ProxyEndsTLS: true}, passwords(t)).dial()
	assert.ErrorContains(t, direct.plain("alice", "alice-pw"), "only from its trusted_proxies")
}

func TestForwardedFor(t *testing.T) {
	f := start(t, Settings{Transport: "http", TrustedProxies: networks(t, "127.0.0.1", "10.0.0.0/8")}, auth.Settings{})
	for header, want := range map[string]string{
		"192.0.2.7":                     "192.0.2.7",
		"nonsense, 10.9.9.9, 192.0.2.7": "192.0.2.7",
		"192.0.2.7:4711,10.1.1.1":       "192.0.2.7",
		"[2001:db8::7]:4711":            "2001:db8::7",
		"::ffff:192.0.2.7":              "192.0.2.7",
	} {
		assert.Equal(t, "anonymous@"+want, f.post("who", "X-Forwarded-For", header).body, header)
	}
	assert.Equal(t, "anonymous@192.0.2.7", f.post("who", "X-Forwarded-For", "192.0.2.8", "X-Forwarded-For", "192.0.2.7").body)
	assert.Equal(t, http.StatusBadRequest, f.post("who", "X-Forwarded-For", "unknown").status)
	assert.Contains(t, f.post("who").body, "must carry X-Forwarded-For")
}

func TestAProxysCertificateLogsInNoneOfItsClients(t *testing.T) {
	ca := tlstest.NewAuthority(t)
	f := start(t, Settings{Transport: "http", TLS: serverTLS(t, ca), TrustedProxies: networks(t, "127.0.0.1")}, auth.Settings{Certificate: true})
	c := f.dial().secure(ca.Client(ca.Issue(t, "balancer")))
	assert.Equal(t, http.StatusUnauthorized, c.request(http.MethodPost, "/cliservice", "who", "X-Forwarded-For", "192.0.2.7").status)
}
