package kerberos

import (
	"encoding/asn1"
	"log/slog"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth/kerberos/kerberostest"
)

const (
	service   = "kitsune/gw.example.com@EXAMPLE.COM"
	oldName   = "hive/old.example.com@EXAMPLE.COM"
	neighbour = "hdfs/gw.example.com@EXAMPLE.COM" // in the keytab, and not ours
	alice     = "alice@EXAMPLE.COM"
)

var quiet = slog.New(slog.DiscardHandler)

func newAcceptor(tb testing.TB) (*Acceptor, *kerberostest.Issuer) {
	tb.Helper()
	kdc := kerberostest.NewIssuer(tb, "first", service, oldName, neighbour)
	a, err := New(Settings{Keytab: kdc.Keytab, Principals: []string{"kitsune/_HOST@EXAMPLE.COM", oldName}, Hostname: "GW"}, quiet)
	require.NoError(tb, err)
	return a, kdc
}

func spnego(tb testing.TB, token []byte, mechanisms ...asn1.ObjectIdentifier) []byte {
	tb.Helper()
	body, err := asn1.MarshalWithParams(negTokenInit{Mechanisms: mechanisms, Token: token}, "explicit,tag:0")
	require.NoError(tb, err)
	framed, err := frame(oidSPNEGO, body)
	require.NoError(tb, err)
	return framed
}

func TestAcceptsEachServiceBareAndUnderSPNEGO(t *testing.T) {
	a, kdc := newAcceptor(t)
	for _, name := range []string{service, oldName} {
		ticket := kdc.Issue(t, alice, name)
		for _, token := range [][]byte{ticket.Token(t), spnego(t, ticket.Token(t), oidWindows, oidKerberos)} {
			client, err := a.Accept(token)
			require.NoError(t, err)
			assert.Equal(t, "alice", client.User)
			assert.Equal(t, alice, client.Principal)
		}
	}
}

func TestRefusals(t *testing.T) {
	a, kdc := newAcceptor(t)
	type part = messages.EncTicketPart
	withTicket := func(edit func(*part)) []byte { return kdc.Issue(t, alice, service, edit).Token(t) }
	good := kdc.Issue(t, alice, service)
	renamed, stolen := kdc.Issue(t, alice, neighbour), good
	renamed.SName = good.SName
	stolen.Key.KeyValue = make([]byte, 32)
	for want, token := range map[string][]byte{
		"the ticket expired":           withTicket(func(p *part) { p.EndTime = time.Now().UTC().Add(-time.Second) }),
		"is not valid yet":             withTicket(func(p *part) { p.StartTime = time.Now().UTC().Add(time.Hour) }),
		"not valid yet":                withTicket(func(p *part) { types.SetFlag(&p.Flags, flags.Invalid) }),
		"which the KDC did not check":  withTicket(func(p *part) { p.Transited.Contents = []byte("ELSEWHERE.COM") }),
		"only AES is accepted":         withTicket(func(p *part) { p.Key = types.EncryptionKey{KeyType: etypeID.RC4_HMAC, KeyValue: make([]byte, 16)} }),
		"\"alice@EXAMPLE.COM\", which": withTicket(func(p *part) { p.CRealm = "OTHER.COM" }),
		"does not vouch for":           good.Token(t, func(a *types.Authenticator) { a.CName.NameString = []string{"root"} }),
		"the client's clock":           good.Token(t, func(a *types.Authenticator) { a.CTime = a.CTime.Add(6 * time.Minute) }),
		"no GSS-API checksum":          good.Token(t, func(a *types.Authenticator) { a.Cksum.Checksum = []byte{1} }),
		"is for the service":           kdc.Issue(t, alice, neighbour).Token(t),
		"opens the ticket":             renamed.Token(t),
		"does not belong":              stolen.Token(t),
		"no auth_to_local rule":        kdc.Issue(t, "alice@OTHER.COM", service).Token(t),
		"is anonymous":                 kdc.Issue(t, "WELLKNOWN/ANONYMOUS@EXAMPLE.COM", service).Token(t),
		"is not Kerberos":              spnego(t, good.Token(t), oidSPNEGO, oidKerberos),
		"sent NTLM":                    []byte("NTLMSSP\x00\x01"),
		"not a GSS-API token":          nil,
	} {
		_, err := a.Accept(token)
		assert.ErrorContains(t, err, want)
	}
}

func TestATokenPassesOnceHoweverItIsWrappedOrRaced(t *testing.T) {
	a, kdc := newAcceptor(t)
	token := kdc.Issue(t, alice, service).Token(t)
	var accepted atomic.Int64
	var racers sync.WaitGroup
	for range 8 {
		racers.Go(func() {
			if _, err := a.Accept(token); err == nil {
				accepted.Add(1)
			}
		})
	}
	racers.Wait()
	assert.EqualValues(t, 1, accepted.Load())
	_, err := a.Accept(spnego(t, token, oidKerberos))
	assert.ErrorContains(t, err, "replay")
}

func TestReplayCacheOutlastsTheClockCheck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c replayCache
		require.NoError(t, c.admit(alice, []byte("opens the window")))
		time.Sleep(replayWindow - time.Second)
		require.NoError(t, c.admit(alice, []byte("late in it")))
		for range 10 {
			time.Sleep(replayWindow / 10)
			require.ErrorContains(t, c.admit(alice, []byte("late in it")), "replay")
		}
	})
}

func TestOneClientCannotFillTheReplayCache(t *testing.T) {
	var c replayCache
	for i := range maxLoginsPerClient {
		require.NoError(t, c.admit(alice, []byte(strconv.Itoa(i))))
	}
	require.ErrorContains(t, c.admit(alice, []byte("more")), "full")
	assert.NoError(t, c.admit("bob@EXAMPLE.COM", []byte("more")))
}

func TestHostExpansion(t *testing.T) {
	for _, tt := range []struct {
		host, name string
		want       bool
	}{
		{"gw.example.com", "k/gw.example.com@R", true},
		{"gw", "k/gw.example.com@R", true},
		{"gw", "k/gw@R", true},
		{"gw", "k/gw2.example.com@R", false},
		{"gw.example", "k/gw.example.com@R", false},
		{"gw", "k/gw@OTHER", false},
		{"gw", "hdfs/gw@R", false},
	} {
		assert.Equal(t, tt.want, namesService("k/_HOST@R", tt.host, tt.name), "%+v", tt)
	}
}

func TestBadKeytabIsNamedWithoutItsKeys(t *testing.T) {
	_, kdc := newAcceptor(t)
	s := Settings{Keytab: kdc.Keytab, Principals: []string{"hive/_HOST@EXAMPLE.COM"}, Hostname: "gw"}
	_, err := New(s, quiet)
	require.ErrorContains(t, err, "no key for hive/gw@EXAMPLE.COM; it holds "+neighbour)

	require.NoError(t, os.Truncate(kdc.Keytab, 120))
	_, err = New(s, quiet)
	assert.EqualError(t, err, kdc.Keytab+": this is not a whole keytab")
}

func FuzzAccept(f *testing.F) {
	a, kdc := newAcceptor(f)
	// Expired, so that no mutation may pass.
	ticket := kdc.Issue(f, alice, service, func(p *messages.EncTicketPart) { p.EndTime = time.Unix(0, 0).UTC() })
	f.Add(ticket.Token(f))
	f.Add(spnego(f, ticket.Token(f), oidKerberos))
	ticket.EncPart.Cipher = []byte{1} // panics gokrb5
	f.Add(ticket.Token(f))
	f.Fuzz(func(t *testing.T, token []byte) {
		_, err := a.Accept(token)
		require.Error(t, err)
	})
}
