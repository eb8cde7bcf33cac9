package transport

import (
	"strings"
	"testing"

	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth/kerberos"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth/kerberos/kerberostest"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sasl"
)

const service = "kitsune/gateway@EXAMPLE.COM"

// signingClient is auth-int on gokrb5's wrap tokens.
type signingClient struct {
	*client
	key  types.EncryptionKey
	next uint64
}

func (c *signingClient) sign(message string) []byte {
	token := gssapi.WrapToken{EC: 12, SndSeqNum: c.next, Payload: []byte(message)}
	c.next++
	require.NoError(c.tb, token.SetCheckSum(c.key, keyusage.GSSAPI_INITIATOR_SEAL))
	wire, err := token.Marshal()
	require.NoError(c.tb, err)
	return framed(string(wire))
}

func (c *signingClient) verify(wire string, err error) string {
	require.NoError(c.tb, err)
	var token gssapi.WrapToken
	require.NoError(c.tb, token.Unmarshal([]byte(wire), true))
	_, err = token.Verify(c.key, keyusage.GSSAPI_ACCEPTOR_SEAL)
	require.NoError(c.tb, err)
	return string(token.Payload)
}

func TestSignedMessagesFitTheClientsBufferAndPassOnce(t *testing.T) {
	kdc := kerberostest.NewIssuer(t, "secret", service)
	f := start(t, Settings{QOP: []sasl.QOP{sasl.AuthInt}}, auth.Settings{Kerberos: &kerberos.Settings{Keytab: kdc.Keytab, Principals: []string{service}}})
	ticket := kdc.Issue(t, "alice@EXAMPLE.COM", service)
	c := &signingClient{client: f.dial(), key: ticket.Key, next: 1}
	c.send([]byte{sasl.Start}, framed("GSSAPI"), []byte{2}, framed(string(ticket.Token(t, func(a *types.Authenticator) { a.SeqNumber = 1 }))))
	require.Equal(t, "\x02\xff\xff\xff", c.verify(c.saslReply()))
	c.send([]byte{2}, c.sign("\x02\x00\x04\x00")) // a buffer of 1,024 bytes
	_, err := c.saslReply()
	require.NoError(t, err)

	request := strings.Repeat("0123456789", 500)
	c.send(c.sign(request))
	var reply strings.Builder
	for reply.Len() < len(request) {
		frame, err := c.frame()
		require.LessOrEqual(t, len(frame), 1024)
		reply.WriteString(c.verify(frame, err))
	}
	assert.Equal(t, request, reply.String())

	who := c.sign("who")
	c.send(who, who)
	assert.Equal(t, "alice@127.0.0.1", c.verify(c.frame()))
	assert.Contains(t, exceptionIn(t, c.verify(c.frame())), "repeated or lost")
	assert.Empty(t, c.rest())
}

func TestKerberosEncryptsByDefaultWhereNothingElseDoes(t *testing.T) {
	kdc := kerberostest.NewIssuer(t, "secret", service)
	f := start(t, Settings{}, auth.Settings{Kerberos: &kerberos.Settings{Keytab: kdc.Keytab, Principals: []string{service}}})
	assert.Equal(t, []sasl.QOP{sasl.Auth}, f.listeners[0].QOP)

	exposed, err := Settings{}.resolve(f.listeners[0].login, false)
	require.NoError(t, err)
	assert.Equal(t, []sasl.QOP{sasl.AuthConf}, exposed.QOP)
	_, err = Settings{Transport: "http"}.resolve(f.listeners[0].login, false)
	assert.ErrorContains(t, err, "cookies would cross the network in the clear")
}
