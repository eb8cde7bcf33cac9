package api

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"os"
	"strings"
	"unicode"
)

// DefaultEndpoint is where a gateway with no configuration serves the admin API.
const DefaultEndpoint = "http://127.0.0.1:10099"

// Connection says how to reach a gateway's admin API.
type Connection struct {
	Endpoints []string // nodes of one gateway, tried in order
	Token     string
	UserAgent string
	// Warn, if set, is told when a list may be incomplete.
	Warn func(warning string)

	// These hold PEM text. Without CACertificate the system's roots are trusted.
	CACertificate, ClientCertificate, ClientKey string
}

// WithEnvironment fills what c leaves empty from KITSUNE_ENDPOINT (which may list several, with
// commas), KITSUNE_TOKEN, KITSUNE_CA_FILE, KITSUNE_CLIENT_CERT_FILE and KITSUNE_CLIENT_KEY_FILE.
func (c Connection) WithEnvironment() (Connection, error) {
	if c.Endpoints == nil {
		c.Endpoints = strings.Split(cmp.Or(os.Getenv("KITSUNE_ENDPOINT"), DefaultEndpoint), ",")
	}
	c.Token = cmp.Or(c.Token, os.Getenv("KITSUNE_TOKEN"))
	for variable, pem := range map[string]*string{
		"KITSUNE_CA_FILE": &c.CACertificate, "KITSUNE_CLIENT_CERT_FILE": &c.ClientCertificate, "KITSUNE_CLIENT_KEY_FILE": &c.ClientKey,
	} {
		if file := os.Getenv(variable); file != "" && *pem == "" {
			content, err := os.ReadFile(file)
			if err != nil {
				return c, fmt.Errorf("%s: %w", variable, err)
			}
			*pem = string(content)
		}
	}
	return c, nil
}

// IsLoopback reports whether a host name or address stays on this machine.
func IsLoopback(host string) bool {
	addr, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && addr.IsLoopback()
}

// ParseEndpoint checks the URL of an admin API and returns it without a final slash. It refuses one
// that would send the token across a network in the clear.
func ParseEndpoint(endpoint string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(endpoint))
	switch {
	case err == nil && u.User != nil:
		return "", fmt.Errorf("endpoint %q holds a user name; the admin API takes a token instead", u.Redacted())
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "":
		return "", fmt.Errorf("endpoint %q is not the URL of an admin API, such as https://kitsune.example.com:10099", endpoint)
	case u.Scheme == "http" && !IsLoopback(u.Hostname()):
		return "", fmt.Errorf("endpoint %q would send the token over the network unencrypted; use https", endpoint)
	}
	return strings.TrimRight(u.String(), "/"), nil
}

// bearer returns the token without the line end that a file gives it.
func (c Connection) bearer() (string, error) {
	token := strings.TrimSpace(c.Token)
	switch {
	case token == "":
		return "", errors.New("no API token: set KITSUNE_TOKEN; a gateway writes its first one to admin.token in its data directory")
	case strings.ContainsFunc(token, unicode.IsSpace):
		return "", errors.New("the API token holds white space: give the token alone")
	}
	return "Bearer " + token, nil
}

func (c Connection) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if c.CACertificate != "" {
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM([]byte(c.CACertificate)) {
			return nil, errors.New("the CA certificate holds no PEM certificate: give the file's content, not its path")
		}
	}
	if c.ClientCertificate != "" || c.ClientKey != "" {
		pair, err := tls.X509KeyPair([]byte(c.ClientCertificate), []byte(c.ClientKey))
		if err != nil {
			return nil, fmt.Errorf("the client certificate and key are not a PEM pair: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
