// Package tlsfiles turns PEM files into TLS configurations that follow the files as they change.
// It does not know what is served over them.
package tlsfiles

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"log/slog"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/reload"
)

// Settings is the `tls` section of a listener.
type Settings struct {
	CertFile string `yaml:"cert_file"` // the server's certificate, then any intermediates
	KeyFile  string `yaml:"key_file"`

	// ClientCAFile makes the server ask for a client certificate and verify any that it gets.
	ClientCAFile      string `yaml:"client_ca_file"`
	RequireClientCert bool   `yaml:"require_client_cert"`
}

// Files lists the secret files that s names. s may be nil.
func (s *Settings) Files() []string {
	if s == nil || s.KeyFile == "" {
		return nil
	}
	return []string{s.KeyFile}
}

// Config returns a server configuration in which each handshake uses the files' current contents.
func (s *Settings) Config(log *slog.Logger) (*tls.Config, error) {
	switch {
	case s.CertFile == "" || s.KeyFile == "":
		return nil, errors.New("set both cert_file and key_file")
	case s.RequireClientCert && s.ClientCAFile == "":
		return nil, errors.New("require_client_cert needs client_ca_file, the authorities that issue client certificates")
	}
	paths := []string{s.CertFile, s.KeyFile}
	if s.ClientCAFile != "" {
		paths = append(paths, s.ClientCAFile)
	}
	current, err := reload.Files(log, s.parse, paths...)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion:         tls.VersionTLS12,
		GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return current.Get(), nil },
	}, nil
}

func (s *Settings) parse(pems [][]byte) (*tls.Config, error) {
	pair, err := tls.X509KeyPair(pems[0], pems[1])
	if err != nil {
		return nil, err
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, Certificates: []tls.Certificate{pair}}
	if s.ClientCAFile == "" {
		return config, nil
	}
	config.ClientAuth = tls.VerifyClientCertIfGiven
	if s.RequireClientCert {
		config.ClientAuth = tls.RequireAndVerifyClientCert
	}
	config.ClientCAs, err = parseAuthorities(pems[2:])
	return config, err
}

// Client returns a source of client configurations that trust the authorities now in caFile, or the
// host's if caFile is empty.
func Client(caFile string, log *slog.Logger) (func(serverName string) *tls.Config, error) {
	roots := func() *x509.CertPool { return nil }
	if caFile != "" {
		current, err := reload.Files(log, parseAuthorities, caFile)
		if err != nil {
			return nil, err
		}
		roots = current.Get
	}
	return func(serverName string) *tls.Config {
		return &tls.Config{MinVersion: tls.VersionTLS12, ServerName: serverName, RootCAs: roots()}
	}, nil
}

func parseAuthorities(pems [][]byte) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pems[0]) {
		return nil, errors.New("the CA file holds no PEM certificate")
	}
	return pool, nil
}
