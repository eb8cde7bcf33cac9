package transport

import (
	"log/slog"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles"
)

func TestBadSettingsNameTheirCause(t *testing.T) {
	open, password, certificate := auth.Settings{}, passwords(t), auth.Settings{Certificate: true}
	for _, tt := range []struct {
		yaml string
		auth auth.Settings
		want string
	}{
		{"address: 0.0.0.0:0", open, "no authentication is configured"},
		{"address: ':0'", open, "no authentication is configured"},
		{"address: '[::]:0'", open, "no authentication is configured"},
		{"address: 0.0.0.0:0", password, "passwords and tokens would cross the network in the clear"},
		{"address: '10009'", open, "a host and a port"},
		{"transport: grpc", open, "not binary, http or connect"},
		{"{transport: http, allow_nosasl: true}", open, "only to transport: binary"},
		{"{transport: connect, address: '0.0.0.0:0'}", password, "would cross the network in the clear"},
		{"{transport: connect, address: '0.0.0.0:0'}", open, "no authentication is configured"},
		{"{transport: connect, http_path: x}", open, "only to transport: http"},
		{"transport: connect", certificate, "clients have no Kerberos"},
		{"http_path: x", open, "only to transport: http"},
		{"allow_nosasl: true", password, "NOSASL carries no credentials"},
		{"methods: [LDAP]", password, `"ldap" is not configured`},
		{"methods: []", password, "lets nobody in"},
		{"sasl_qop: [auth-conf]", password, "applies only to kerberos"},
		{"proxy_ends_tls: true", password, "need trusted_proxies"},
		{"max_message_size: 2g", open, "from 1k to 1g"},
		{"max_connections: -1", open, "at least 1"},
		{"tls: {cert_file: a.pem}", open, "both cert_file and key_file"},
		{"{}", certificate, "needs tls with a client_ca_file"},
	} {
		var s Settings
		require.NoError(t, yaml.Unmarshal([]byte(tt.yaml), &s))
		_, err := listen(t, s, tt.auth)
		assert.ErrorContains(t, err, tt.want, tt.yaml)
	}
}

func TestPasswordsMayLeaveTheHostUnderTLS(t *testing.T) {
	login, err := auth.New(passwords(t), slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	for _, s := range []Settings{
		{TLS: &tlsfiles.Settings{}},
		{ProxyEndsTLS: true, TrustedProxies: []Network{{netip.MustParsePrefix("10.0.0.0/8")}}},
	} {
		_, err := s.resolve(login, false)
		assert.NoError(t, err)
	}
}
