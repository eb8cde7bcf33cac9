package kerberos

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth/kerberos/kerberostest"
)

func TestAnInitiatorBelievesOnlyTheAnswerToItsOwnLogin(t *testing.T) {
	const gateway = "kitsune/gateway@EXAMPLE.COM"
	kdc := kerberostest.NewIssuer(t, "secret", gateway)
	acceptor, err := New(Settings{Keytab: kdc.Keytab, Principals: []string{gateway}}, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	ticket := kdc.Issue(t, "alice@EXAMPLE.COM", gateway)
	i := Initiator{Ticket: ticket.Ticket, Key: ticket.Key}
	i.Name, i.Realm = types.ParseSPNString(ticket.Client)
	login, err := i.Open()
	require.NoError(t, err)
	accepted, err := acceptor.Accept(login.Token)
	require.NoError(t, err)

	other, err := i.Open()
	require.NoError(t, err)
	for _, reply := range [][]byte{accepted.Reply, accepted.Reply[:30], nil} {
		_, err = other.Verify(reply)
		assert.ErrorContains(t, err, "did not prove that it is "+gateway)
	}
	ours, err := login.Verify(accepted.Reply)
	require.NoError(t, err)
	token, err := ours.Wrap(nil, []byte("hello"), true)
	require.NoError(t, err)
	message, sealed, err := accepted.Context.Unwrap(token)
	require.NoError(t, err)
	assert.Equal(t, []any{"hello", true}, []any{string(message), sealed})
}

func TestACacheThatCannotBeReadIsAnError(t *testing.T) {
	cut := filepath.Join(t.TempDir(), "cache")
	require.NoError(t, os.WriteFile(cut, []byte{5}, 0o600))
	for cache, want := range map[string]string{"KEYRING:persistent:1000": "it must be a file", "FILE:" + cut: "malformed Kerberos data"} {
		t.Setenv("KRB5CCNAME", cache)
		_, err := FromCache("kitsune/gateway")
		assert.ErrorContains(t, err, want)
	}
}
