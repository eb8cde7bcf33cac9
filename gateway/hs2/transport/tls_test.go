package transport

import (
	"crypto/tls"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles/tlstest"
)

func serverTLS(t *testing.T, ca *tlstest.Certificate) *tlsfiles.Settings {
	t.Helper()
	own := ca.Issue(t, "gateway")
	return &tlsfiles.Settings{CertFile: own.CertFile, KeyFile: own.KeyFile, ClientCAFile: ca.CertFile}
}

func (c *client) secure(config *tls.Config) *client { return &client{tls.Client(c.Conn, config), c.tb} }

func TestTLSMismatchIsExplained(t *testing.T) {
	ca := tlstest.NewAuthority(t)
	require.ErrorContains(t, start(t, Settings{TLS: serverTLS(t, ca)}, auth.Settings{}).dial().plain("alice", "x"), "add ssl=true")
	f := start(t, Settings{}, auth.Settings{})
	require.ErrorContains(t, f.dial().secure(ca.Client(nil)).plain("alice", "x"), "handshake failure")
	f.requireLogged("this listener does not use TLS")
}

func TestClientCertificates(t *testing.T) {
	ca, settings := tlstest.NewAuthority(t), passwords(t)
	settings.Certificate = true
	files := serverTLS(t, ca)
	f := start(t, Settings{TLS: files, AllowNoSASL: true}, settings)

	holder := f.dial().secure(ca.Client(ca.Issue(t, "etl")))
	require.NoError(t, holder.plain("anonymous", "anonymous"))
	assert.Equal(t, "etl@127.0.0.1", holder.call("who"))
	require.NoError(t, f.dial().secure(ca.Client(nil)).plain("alice", "alice-pw"), "certificates are optional")
	require.Error(t, f.dial().secure(ca.Client(tlstest.NewAuthority(t).Issue(t, "etl"))).plain("etl", "x"))
	f.requireLogged("certificate signed by unknown authority")

	bare := f.dial().secure(ca.Client(nil))
	bare.send(sampleMessage(t))
	assert.Equal(t, "Kitsune: authentication failed", exceptionIn(t, bare.rest()))

	required := *files
	required.RequireClientCert = true
	f = start(t, Settings{TLS: &required}, settings)
	require.Error(t, f.dial().secure(ca.Client(nil)).plain("alice", "alice-pw"))
	f.requireLogged("client didn't provide a certificate")
}

func TestCertificateReloadSparesOpenConnections(t *testing.T) {
	before, after := tlstest.NewAuthority(t), tlstest.NewAuthority(t)
	files, next := serverTLS(t, before), serverTLS(t, after)
	f := start(t, Settings{TLS: files}, auth.Settings{})
	open := f.dial().secure(before.Client(nil))
	require.NoError(t, open.plain("alice", "x"))
	open.send(framed("slow")) // and outlasts the sweeps, which interrupt a read under TLS

	require.NoError(t, os.Rename(next.CertFile, files.CertFile))
	require.NoError(t, os.Rename(next.KeyFile, files.KeyFile))
	f.await(func() bool {
		c := f.dial()
		defer c.Close()
		return c.secure(after.Client(nil)).plain("alice", "x") == nil
	})
	f.await(func() (watched bool) {
		f.each(func(c *conn) {
			c.watch.mu.Lock()
			defer c.watch.mu.Unlock()
			watched = watched || c.watch.stopped != nil
		})
		return watched
	})
	close(f.release)
	_, err := open.frame()
	require.NoError(t, err)
	assert.Equal(t, "hello", open.call("hello"))
}
