// Package kerberos is Kerberos under GSS-API and SPNEGO: it verifies tickets, answers for mutual
// authentication, protects messages and maps principals to user names. Only its Initiator, which
// is for the command line, talks to a KDC. It must not know which transport carries a token.
//
// gokrb5 supplies the message formats and the ciphers. The checks are made here, because gokrb5's
// own believe the realm that the client claims and use a replay cache that is not atomic.
package kerberos

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/jcmturner/gofork/encoding/asn1"
	"github.com/jcmturner/gokrb5/v8/iana/chksumtype"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/reload"
)

// maxSkew is how far a client's clock may be from ours, as in MIT Kerberos and Active Directory.
const maxSkew = 5 * time.Minute

// Settings is the `authentication.kerberos` section.
type Settings struct {
	Keytab string `yaml:"keytab"`

	// Principals are the services that clients may ask for, such as kitsune/_HOST@EXAMPLE.COM.
	Principals []string `yaml:"principals"`
	// Hostname replaces _HOST. It defaults to this host's name.
	Hostname string `yaml:"hostname"`

	// AuthToLocal holds rules in the format of hadoop.security.auth_to_local; the default is DEFAULT.
	AuthToLocal string `yaml:"auth_to_local"`
	// DefaultRealm is the realm that the DEFAULT rule admits; the default is the first principal's.
	DefaultRealm string `yaml:"default_realm"`
}

// Acceptor verifies clients' tokens. It is safe for concurrent use.
type Acceptor struct {
	services *reload.Value[services]
	rules    rules
	replays  replayCache
}

// New reads the keytab, and reads it again whenever it changes.
func New(s Settings, log *slog.Logger) (*Acceptor, error) {
	if s.Keytab == "" || len(s.Principals) == 0 {
		return nil, errors.New("set keytab and principals, such as [kitsune/_HOST@EXAMPLE.COM]")
	}
	services, err := reload.Files(log, func(files [][]byte) (services, error) { return readKeytab(files[0], s) }, s.Keytab)
	if err != nil {
		return nil, err
	}
	if s.DefaultRealm == "" {
		_, s.DefaultRealm, _ = strings.Cut(s.Principals[0], "@")
	}
	rules, err := parseRules(s.AuthToLocal, s.DefaultRealm)
	if err != nil {
		return nil, fmt.Errorf("auth_to_local: %w", err)
	}
	return &Acceptor{services: services, rules: rules}, nil
}

// Client is a verified client.
type Client struct {
	Principal string    // as the KDC wrote it in the ticket
	User      string    // Principal under auth_to_local
	Expires   time.Time // when the ticket does
	Reply     []byte    // the token to send back, if any
	Context   *Context
}

// Accept verifies a client's first token, which is Kerberos under GSS-API, bare or inside SPNEGO.
// A token is accepted once. With an error comes the Principal, if the ticket could be read.
func (a *Acceptor) Accept(token []byte) (client Client, err error) {
	defer contain(&err)
	opening, err := parseOpening(token)
	if err != nil {
		return client, err
	}
	var request messages.APReq
	if err := request.Unmarshal(opening.request); err != nil {
		return client, fmt.Errorf("malformed AP-REQ: %w", err)
	}
	if err := a.services.Get().decrypt(&request.Ticket); err != nil {
		return client, err
	}
	ticket := &request.Ticket.DecryptedEncPart
	client.Principal, client.Expires = principalName(ticket.CName, ticket.CRealm), ticket.EndTime
	if err := checkTicket(ticket); err != nil {
		return client, err
	}
	if err := request.DecryptAuthenticator(ticket.Key); err != nil {
		return client, fmt.Errorf("the authenticator does not belong to the ticket: %w", err)
	}
	if err := checkAuthenticator(&request.Authenticator, ticket); err != nil {
		return client, err
	}
	if client.User, err = a.rules.apply(ticket.CName.NameString, ticket.CRealm); err != nil {
		return client, err
	}
	if err := a.replays.admit(client.Principal, request.EncryptedAuthenticator.Cipher); err != nil {
		return client, err
	}
	var answer []byte
	if client.Context, answer, err = establish(&request); err != nil {
		return client, err
	}
	client.Reply, err = opening.reply(answer)
	return client, err
}

func checkTicket(t *messages.EncTicketPart) error {
	now := time.Now()
	switch {
	case now.After(t.EndTime):
		return fmt.Errorf("the ticket expired at %s", t.EndTime.Format(time.RFC3339))
	case isSet(t.Flags, flags.Invalid) || t.StartTime.After(now.Add(maxSkew)):
		return errors.New("the ticket is not valid yet")
	case len(t.Transited.Contents) > 0 && !isSet(t.Flags, flags.TransitedPolicyChecked):
		return fmt.Errorf("the ticket came through the realms %q, which the KDC did not check", t.Transited.Contents)
	case slices.Equal(t.CName.NameString, []string{"WELLKNOWN", "ANONYMOUS"}):
		return errors.New("the ticket is anonymous")
	}
	return nil
}

// checkAuthenticator checks the part of a request that the client wrote itself.
func checkAuthenticator(a *types.Authenticator, t *messages.EncTicketPart) error {
	switch skew := time.Since(a.CTime).Abs(); {
	case a.CRealm != t.CRealm || !a.CName.Equal(t.CName):
		return fmt.Errorf("the client claims to be %q, which its ticket does not vouch for", principalName(a.CName, a.CRealm))
	case skew > maxSkew:
		return fmt.Errorf("the client's clock is %s from the gateway's, and the limit is %s", skew.Round(time.Second), maxSkew)
	case a.Cksum.CksumType != chksumtype.GSSAPI || len(a.Cksum.Checksum) < gssChecksumSize:
		return errors.New("the authenticator has no GSS-API checksum")
	}
	return nil
}

func isSet(bits asn1.BitString, flag int) bool { return bits.At(flag) == 1 }

func principalName(name types.PrincipalName, realm string) string {
	return name.PrincipalNameString() + "@" + realm
}

// contain turns a panic into an error. gokrb5 indexes into its input without checking lengths.
func contain(err *error) {
	if p := recover(); p != nil {
		*err = fmt.Errorf("malformed Kerberos data: %v", p)
	}
}
