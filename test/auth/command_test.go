//go:build linux

package auth

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles/tlstest"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

func TestTheSQLCommandLogsInWithKerberos(t *testing.T) {
	k, binary := startKDC(t), map[string]string{}
	var listeners []string
	for _, qop := range []string{"auth", "auth-int", "auth-conf"} {
		binary[qop] = stack.FreeAddress(t)
		listeners = append(listeners, fmt.Sprintf("{address: '%s', sasl_qop: [%s]}", binary[qop], qop))
	}
	g := startGateway(t, tlstest.NewAuthority(t), config{authentication: "kerberos: " + k.settings(), listeners: strings.Join(listeners, ", ")})
	g.revealIdentities(t)
	program, err := stack.Binary()
	require.NoError(t, err)
	sql := func(cache, address string, flags ...string) string {
		address = strings.Replace(address, "127.0.0.1", "localhost", 1)
		cmd := exec.CommandContext(t.Context(), program, append([]string{"sql", "SELECT 1", "--address", address}, flags...)...)
		cmd.Env = append(os.Environ(), "KRB5_CONFIG="+k.config, "KRB5CCNAME=FILE:"+cache, "KITSUNE_PRINCIPAL=kitsune/_HOST@HOME.TEST")
		out, _ := cmd.CombinedOutput()
		return identity(string(out))
	}

	alice := k.kinit(t, "alice@HOME.TEST")
	for qop, address := range binary {
		assert.Equal(t, "alice in no group", sql(alice, address, "--var", "long="+strings.Repeat("x", 2000)), qop)
	}
	assert.Equal(t, "alice in no group", sql(alice, g.SQL, "--ca-file", g.ca.CertFile))
	assert.Equal(t, "alice in no group", sql(alice, g.http, "--ca-file", g.ca.CertFile, "--http", "--principal", "HTTP/localhost"))
	assert.Equal(t, "carol.partner in no group", sql(k.kinit(t, "carol@PARTNER.TEST"), binary["auth-conf"]))

	assert.Regexp(t, `authentication failed.*--principal.*\[layer: login\]`, sql(alice, binary["auth"], "--principal", "hdfs/_HOST"))
	assert.Regexp(t, `get a ticket for nobody/localhost.*\[layer: login\]`, sql(alice, binary["auth"], "--principal", "nobody/_HOST"))
	assert.Regexp(t, `read the ticket cache.*kinit.*\[layer: login\]`, sql(k.path("none"), binary["auth"]))
}
