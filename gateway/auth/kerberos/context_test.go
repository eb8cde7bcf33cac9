package kerberos

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/crypto/etype"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var keySizes = map[int32]int{
	etypeID.AES128_CTS_HMAC_SHA1_96: 16, etypeID.AES256_CTS_HMAC_SHA1_96: 32,
	etypeID.AES128_CTS_HMAC_SHA256_128: 16, etypeID.AES256_CTS_HMAC_SHA384_192: 32,
}

// initiator is the client's end, on gokrb5's own encryption rather than ours.
type initiator struct {
	etype.EType
	key  []byte
	next uint64
}

func newPair(tb testing.TB, keyType int32) (*Context, *initiator) {
	tb.Helper()
	key := types.EncryptionKey{KeyType: keyType, KeyValue: bytes.Repeat([]byte{7}, keySizes[keyType])}
	c, answer, err := establish(&messages.APReq{Authenticator: types.Authenticator{
		SubKey: key, SeqNumber: -2, Cksum: types.Checksum{Checksum: make([]byte, gssChecksumSize)},
	}})
	require.NoError(tb, err)
	require.Empty(tb, answer)
	cipher, err := crypto.GetEtype(keyType)
	require.NoError(tb, err)
	return c, &initiator{cipher, key.KeyValue, 1<<32 - 2}
}

// wrap pads a sealed token and rotates any, as Windows does.
func (i *initiator) wrap(tb testing.TB, message []byte, seal bool, rotation int) []byte {
	tb.Helper()
	header := binary.BigEndian.AppendUint64([]byte{5, 4, 0, 0xff, 0, 0, 0, 0}, i.next)
	i.next++
	var body []byte
	var err error
	if seal {
		header[2], header[5] = flagSealed, 3
		_, body, err = i.EncryptMessage(i.key, slices.Concat(message, []byte("pad"), header), keyusage.GSSAPI_INITIATOR_SEAL)
	} else {
		body, err = i.GetChecksumHash(i.key, slices.Concat(message, header), keyusage.GSSAPI_INITIATOR_SEAL)
		header[5], body = byte(len(body)), slices.Concat(message, body)
	}
	require.NoError(tb, err)
	header[7] = byte(rotation)
	cut := len(body) - rotation%len(body)
	return slices.Concat(header, body[cut:], body[:cut])
}

func TestAgreesWithGokrb5sEncryption(t *testing.T) {
	for keyType := range keySizes {
		c, client := newPair(t, keyType)
		for _, size := range []int{1, 13, 16, 17, 32, 1000} {
			message := random(size)
			for _, seal := range []bool{false, true} {
				got, sealed, err := c.Unwrap(client.wrap(t, message, seal, 28*(size%2)))
				require.NoError(t, err, "type %d, size %d", keyType, size)
				assert.Equal(t, message, got)
				assert.Equal(t, seal, sealed)
			}
			token, err := c.Wrap(nil, message, true)
			require.NoError(t, err)
			plain, err := client.DecryptMessage(client.key, token[headerSize:], keyusage.GSSAPI_ACCEPTOR_SEAL)
			require.NoError(t, err)
			assert.Equal(t, slices.Concat(message, token[:headerSize]), plain)
		}
	}
}

func TestRefusesAlteredRepeatedSkippedAndReflectedTokens(t *testing.T) {
	for _, seal := range []bool{false, true} {
		c, client := newPair(t, etypeID.AES256_CTS_HMAC_SHA1_96)
		first, second := client.wrap(t, []byte("first"), seal, 0), client.wrap(t, []byte("second"), seal, 0)
		for at := range first {
			altered := slices.Clone(first)
			altered[at] ^= 1
			_, _, err := c.Unwrap(altered)
			require.Error(t, err, "byte %d", at)
			_, _, err = c.Unwrap(first[:at])
			require.Error(t, err, "cut at %d", at)
		}
		own, err := c.Wrap(nil, []byte("first"), seal)
		require.NoError(t, err)
		_, _, err = c.Unwrap(own)
		require.ErrorContains(t, err, "not the peer's")
		_, _, err = c.Unwrap(second)
		require.ErrorContains(t, err, "repeated or lost")
		_, _, err = c.Unwrap(first)
		require.NoError(t, err)
		_, _, err = c.Unwrap(first)
		require.ErrorContains(t, err, "repeated or lost")
	}
}

func TestMutualAuthenticationMakesAFreshKey(t *testing.T) {
	var keys [2]types.EncryptionKey
	for i := range keys {
		a, kdc := newAcceptor(t) // two gateways, which share no replay cache
		ticket := kdc.Issue(t, alice, service)
		client, err := a.Accept(ticket.Token(t, func(a *types.Authenticator) { a.Cksum.Checksum[gssFlagsAt], a.Cusec = gssMutual, 42 }))
		require.NoError(t, err)
		_, body, err := unframe(client.Reply)
		require.NoError(t, err)
		var reply messages.APRep
		require.NoError(t, reply.Unmarshal(body[len(idReply):]))
		plain, err := crypto.DecryptEncPart(reply.EncPart, ticket.Key, keyusage.AP_REP_ENCPART)
		require.NoError(t, err)
		var part messages.EncAPRepPart
		require.NoError(t, part.Unmarshal(plain))
		assert.Equal(t, 42, part.Cusec)
		keys[i] = part.Subkey
	}
	assert.NotEqual(t, keys[0], keys[1])
}

func FuzzUnwrap(f *testing.F) {
	c, client := newPair(f, etypeID.AES256_CTS_HMAC_SHA1_96)
	first := c.in.next
	f.Add(client.wrap(f, []byte("message"), true, 28))
	client.next = first
	f.Add(client.wrap(f, []byte("message"), false, 0))
	f.Fuzz(func(t *testing.T, token []byte) {
		c.in.next = first
		if message, _, err := c.Unwrap(token); err == nil {
			require.Equal(t, "message", string(message))
		}
	})
}

func BenchmarkSealStatusReply(b *testing.B) {
	c, _ := newPair(b, etypeID.AES256_CTS_HMAC_SHA1_96)
	message, token := make([]byte, 100), make([]byte, 256)
	for b.Loop() {
		if _, err := c.Wrap(token[:0], message, true); err != nil {
			b.Fatal(err)
		}
	}
}
