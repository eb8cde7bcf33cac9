// Package kerberostest makes the Kerberos tokens that no honest client would send, and tickets for
// tests that run no KDC. It is never linked into a binary.
package kerberostest

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/jcmturner/gofork/encoding/asn1"
	"github.com/jcmturner/gokrb5/v8/asn1tools"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana"
	"github.com/jcmturner/gokrb5/v8/iana/asnAppTag"
	"github.com/jcmturner/gokrb5/v8/iana/chksumtype"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/stretchr/testify/require"
)

const keyType = etypeID.AES256_CTS_HMAC_SHA1_96

// Issuer stands in for a KDC: it knows some services' keys.
type Issuer struct {
	Keytab string // the file that holds them
	keys   *keytab.Keytab
}

// NewIssuer makes keys for the services, which differ from those of an issuer with another secret.
func NewIssuer(tb testing.TB, secret string, services ...string) *Issuer {
	tb.Helper()
	i := &Issuer{Keytab: filepath.Join(tb.TempDir(), "keytab"), keys: keytab.New()}
	for _, service := range services {
		name, realm := types.ParseSPNString(service)
		require.NoError(tb, i.keys.AddEntry(name.PrincipalNameString(), realm, secret, time.Now(), 1, keyType))
	}
	file, err := i.keys.Marshal()
	require.NoError(tb, err)
	require.NoError(tb, os.WriteFile(i.Keytab, file, 0o600))
	return i
}

// Ticket is a ticket, and what its holder knows about it.
type Ticket struct {
	messages.Ticket
	Key    types.EncryptionKey
	Client string
}

// Issue makes a ticket that lasts an hour, after edits.
func (i *Issuer) Issue(tb testing.TB, client, service string, edits ...func(*messages.EncTicketPart)) Ticket {
	tb.Helper()
	now := time.Now().UTC()
	part := messages.EncTicketPart{
		Flags: types.NewKrbFlags(), Key: types.EncryptionKey{KeyType: keyType, KeyValue: []byte("a session key of just 32 bytes..")},
		AuthTime: now, EndTime: now.Add(time.Hour),
	}
	part.CName, part.CRealm = types.ParseSPNString(client)
	for _, edit := range edits {
		edit(&part)
	}
	t := Ticket{Ticket: messages.Ticket{TktVNO: iana.PVNO}, Key: part.Key, Client: client}
	t.SName, t.Realm = types.ParseSPNString(service)
	key, version, err := i.keys.GetEncryptionKey(t.SName, t.Realm, 0, keyType)
	require.NoError(tb, err)
	plain, err := asn1.Marshal(part)
	require.NoError(tb, err)
	t.EncPart, err = crypto.GetEncryptedData(asn1tools.AddASNAppTag(plain, asnAppTag.EncTicketPart), key, keyusage.KDC_REP_TICKET, version)
	require.NoError(tb, err)
	return t
}

// Token makes a GSS-API opening token with a fresh authenticator, after edits.
func (t Ticket) Token(tb testing.TB, edits ...func(*types.Authenticator)) []byte {
	tb.Helper()
	name, realm := types.ParseSPNString(t.Client)
	authenticator, err := types.NewAuthenticator(realm, name)
	require.NoError(tb, err)
	authenticator.Cksum = types.Checksum{CksumType: chksumtype.GSSAPI, Checksum: append([]byte{16}, make([]byte, 23)...)}
	for _, edit := range edits {
		edit(&authenticator)
	}
	request, err := messages.NewAPReq(t.Ticket, t.Key, authenticator)
	require.NoError(tb, err)
	body, err := request.Marshal()
	require.NoError(tb, err)
	oid, err := asn1.Marshal(gssapi.OIDKRB5.OID())
	require.NoError(tb, err)
	return asn1tools.AddASNAppTag(slices.Concat(oid, []byte{1, 0}, body), 0)
}
