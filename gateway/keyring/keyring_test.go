package keyring_test

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/keyring"
)

func open(t *testing.T, text string) (*keyring.Keyring, string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "keyring")
	if text != "" {
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	}
	ring, err := keyring.Open(path)
	require.NoError(t, err)
	saved, err := os.ReadFile(path)
	require.NoError(t, err)
	return ring, string(saved)
}

func TestRotationKeepsOldSignaturesSecretsAndEngines(t *testing.T) {
	old, oldText := open(t, "")
	fresh, freshText := open(t, "")
	rotated, _ := open(t, "\ufeff"+strings.ReplaceAll(freshText+oldText, "\n", "\r\n"))

	mac, sealed := old.Sign("handle", []byte("x")), old.Seal("pool", []byte("secret"))
	require.True(t, rotated.Verify("handle", []byte("x"), mac[:16]))
	require.False(t, rotated.Verify("handle", []byte("x"), mac[:8]))
	require.False(t, rotated.Verify("cookie", []byte("x"), mac))
	require.False(t, fresh.Verify("handle", []byte("x"), mac))
	require.Equal(t, fresh.Sign("handle", nil), rotated.Sign("handle", nil))

	plain, err := rotated.Unseal("pool", sealed)
	require.NoError(t, err)
	require.Equal(t, "secret", string(plain))
	_, err = rotated.Unseal("other", sealed)
	require.ErrorContains(t, err, "no key in the keyring")

	before, err := old.Authority("")
	require.NoError(t, err)
	after, err := rotated.Authority(before.KeyID)
	require.NoError(t, err)
	require.NoError(t, handshake(after.Dialer("a"), asEngine(t, before.Issue("a"))))
	_, err = fresh.Authority(before.KeyID)
	require.ErrorContains(t, err, "not in this gateway's keyring")
}

func TestABadFileNamesItsLine(t *testing.T) {
	path := filepath.Join(t.TempDir(), "keyring")
	require.NoError(t, os.WriteFile(path, []byte("# note\nc2hvcnQ=\n"), 0o600))
	_, err := keyring.Open(path)
	require.ErrorContains(t, err, "line 2")
}

func TestAnEngineCanPassOnlyForItself(t *testing.T) {
	ring, _ := open(t, "")
	authority, err := ring.Authority("")
	require.NoError(t, err)
	a, b := asEngine(t, authority.Issue("a")), asEngine(t, authority.Issue("b"))

	require.Error(t, handshake(authority.Dialer("b"), a), "engine a answered for engine b")
	intruder := authority.Dialer("b")
	intruder.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return &a.Certificates[0], nil
	}
	require.Error(t, handshake(intruder, b), "engine a opened engine b")
	require.NoError(t, handshake(a, authority.Listener()))
}

func asEngine(t *testing.T, c keyring.EngineCredentials) *tls.Config {
	t.Helper()
	cert, err := tls.X509KeyPair([]byte(c.Certificate), []byte(c.Key))
	require.NoError(t, err)
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM([]byte(c.GatewayAuthority)))
	return &tls.Config{
		Certificates: []tls.Certificate{cert}, ServerName: c.GatewayName,
		RootCAs: roots, ClientCAs: roots, ClientAuth: tls.RequireAndVerifyClientCert,
	}
}

func handshake(client, server *tls.Config) error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer listener.Close()
	served := make(chan error)
	go func() {
		conn, err := listener.Accept()
		if err == nil {
			defer conn.Close()
			err = tls.Server(conn, server).Handshake()
		}
		served <- err
	}()
	conn, err := tls.Dial("tcp", listener.Addr().String(), client)
	if err == nil {
		defer conn.Close()
	}
	return errors.Join(err, <-served)
}
