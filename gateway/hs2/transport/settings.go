package transport

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sasl"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
)

// Settings is one element of `listeners`.
type Settings struct {
	Address   string             `yaml:"address"`
	Transport string             `yaml:"transport"` // binary, the default, http, or connect
	TLS       *tlsfiles.Settings `yaml:"tls"`

	// Methods narrows the configured ways to log in. Omitted, all are accepted.
	Methods []auth.Method `yaml:"methods"`

	// Binary only. QOP defaults to auth under TLS or on loopback, and to auth-conf elsewhere.
	QOP         []sasl.QOP `yaml:"sasl_qop"`
	AllowNoSASL bool       `yaml:"allow_nosasl"`

	// HTTP only.
	HTTPPath       string         `yaml:"http_path"`
	CookieLifetime units.Duration `yaml:"cookie_lifetime"`

	// TrustedProxies are believed about their clients' addresses: by the PROXY protocol on a binary
	// listener, and by X-Forwarded-For on the others unless ProxyProtocol is set.
	TrustedProxies []Network `yaml:"trusted_proxies"`
	ProxyProtocol  bool      `yaml:"proxy_protocol"`
	// ProxyEndsTLS says that clients reach the proxies over TLS. Only the proxies may then connect.
	ProxyEndsTLS bool `yaml:"proxy_ends_tls"`

	MaxConnections   int            `yaml:"max_connections"`
	MaxMessageSize   units.Size     `yaml:"max_message_size"`
	HandshakeTimeout units.Duration `yaml:"handshake_timeout"`
}

const (
	binaryTransport = "binary"
	httpTransport   = "http"

	defaultHTTPPath         = "cliservice"
	defaultCookieLifetime   = time.Hour
	defaultMaxConnections   = 20_000
	defaultMaxMessageSize   = 20 << 20 // a statement of the largest size, and its envelope
	defaultHandshakeTimeout = 20 * time.Second

	smallestMessageLimit = 1 << 10
	largestMessageLimit  = 1 << 30
)

// Files lists the secret files that s names.
func (s Settings) Files() []string { return s.TLS.Files() }

// resolve checks s for a listener that accepts login's methods, and fills in the defaults.
func (s Settings) resolve(login *auth.Authenticator, loopback bool) (Settings, error) {
	s.Transport = cmp.Or(strings.ToLower(s.Transport), binaryTransport)
	private := loopback || s.TLS != nil || s.ProxyEndsTLS
	if err := cmp.Or(s.checkShape(), s.checkSafety(login, loopback, private)); err != nil {
		return s, err
	}
	if s.QOP == nil {
		s.QOP = []sasl.QOP{sasl.AuthConf}
		if private {
			s.QOP = []sasl.QOP{sasl.Auth}
		}
	}
	s.ProxyProtocol = s.ProxyProtocol || s.Transport == binaryTransport
	s.HTTPPath = strings.Trim(cmp.Or(s.HTTPPath, defaultHTTPPath), "/")
	s.CookieLifetime = cmp.Or(s.CookieLifetime, units.Duration(defaultCookieLifetime))
	s.MaxConnections = cmp.Or(s.MaxConnections, defaultMaxConnections)
	s.MaxMessageSize = cmp.Or(s.MaxMessageSize, defaultMaxMessageSize)
	s.HandshakeTimeout = cmp.Or(s.HandshakeTimeout, units.Duration(defaultHandshakeTimeout))
	return s, nil
}

func (s Settings) checkShape() error {
	switch {
	case s.Transport != binaryTransport && s.Transport != httpTransport && s.Transport != connectTransport:
		return fmt.Errorf("transport %q is not binary, http or connect", s.Transport)
	case s.Transport != binaryTransport && (s.QOP != nil || s.AllowNoSASL):
		return errors.New("sasl_qop and allow_nosasl apply only to transport: binary")
	case s.Transport != httpTransport && (s.HTTPPath != "" || s.CookieLifetime != 0):
		return errors.New("http_path and cookie_lifetime apply only to transport: http")
	case s.QOP != nil && len(s.QOP) == 0:
		return errors.New("sasl_qop is empty: list some of auth, auth-int and auth-conf, or omit it")
	case (s.ProxyProtocol || s.ProxyEndsTLS) && len(s.TrustedProxies) == 0:
		return errors.New("proxy_protocol and proxy_ends_tls need trusted_proxies")
	case s.MaxConnections < 0:
		return errors.New("max_connections must be at least 1")
	case s.MaxMessageSize != 0 && (s.MaxMessageSize < smallestMessageLimit || s.MaxMessageSize > largestMessageLimit):
		return errors.New("max_message_size must be from 1k to 1g")
	}
	return nil
}

func (s Settings) checkSafety(login *auth.Authenticator, loopback, private bool) error {
	certificates := login.Accepts(auth.Certificate) && s.TLS != nil && s.TLS.ClientCAFile != ""
	switch {
	case login.Open() && !loopback:
		return errors.New("no authentication is configured, so anyone could connect as anyone: listen on 127.0.0.1, or add an authentication section")
	case s.IsConnect() && !private:
		return errors.New("passwords, tokens and rows would cross the network in the clear: add tls, or proxy_ends_tls")
	case s.IsConnect() && !login.Open() && !certificates && !login.AcceptsSecrets():
		return errors.New("nobody could log in: Spark Connect clients have no Kerberos, so add a password method, oidc, or certificate with a client_ca_file")
	case !private && login.AcceptsSecrets():
		return errors.New("passwords and tokens would cross the network in the clear: add tls, or proxy_ends_tls, or set methods: [kerberos]")
	case !private && s.Transport == httpTransport:
		return errors.New("cookies would cross the network in the clear: add tls, or proxy_ends_tls")
	case !login.Open() && !certificates && !login.AcceptsSecrets() && !login.Accepts(auth.Kerberos):
		return errors.New("nobody could log in: the certificate method needs tls with a client_ca_file")
	case s.AllowNoSASL && !login.Open() && !certificates:
		return errors.New("NOSASL carries no credentials, so with authentication allow_nosasl needs the certificate method and tls with a client_ca_file")
	case s.QOP != nil && !login.Accepts(auth.Kerberos):
		return errors.New("sasl_qop applies only to kerberos, which this listener does not accept")
	}
	return nil
}

// Network is an address or a CIDR range.
type Network struct{ netip.Prefix }

// UnmarshalText reads 10.0.0.0/8 or 10.0.0.7.
func (n *Network) UnmarshalText(text []byte) (err error) {
	n.Prefix, err = api.ParseNetwork(string(text))
	return err
}
