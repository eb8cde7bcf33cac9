package kerberos

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana/chksumtype"
	"github.com/jcmturner/gokrb5/v8/iana/flags"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sasl"
)

// Initiator is a client's ticket for one service.
type Initiator struct {
	Name   types.PrincipalName
	Realm  string
	Ticket messages.Ticket
	Key    types.EncryptionKey
}

// FromCache gets a ticket for a service with the credentials that kinit left, where MIT's
// environment variables say they are.
func FromCache(service string) (_ Initiator, err error) {
	defer contain(&err)
	path := cmp.Or(os.Getenv("KRB5CCNAME"), fmt.Sprintf("/tmp/krb5cc_%d", os.Getuid()))
	cache, err := credentials.LoadCCache(strings.TrimPrefix(path, "FILE:"))
	if err != nil {
		return Initiator{}, fmt.Errorf("read the ticket cache: %w; it must be a file, as after `export KRB5CCNAME=FILE:$HOME/.krb5cc; kinit`", err)
	}
	conf, err := LoadConfig(cmp.Or(os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf"))
	if err != nil {
		return Initiator{}, err
	}
	name, realm := types.ParseSPNString(service)
	if realm != "" {
		conf.DomainRealm[name.NameString[len(name.NameString)-1]] = realm // gokrb5 takes a service's realm from nowhere else
	}
	i := Initiator{Name: cache.GetClientPrincipalName(), Realm: cache.GetClientRealm()}
	kdc, err := client.NewFromCCache(cache, conf, client.DisablePAFXFAST(true))
	if err == nil {
		defer kdc.Destroy()
		i.Ticket, i.Key, err = kdc.GetServiceTicket(name.PrincipalNameString())
	}
	if err != nil {
		return i, fmt.Errorf("get a ticket for %s: %w; check that name, and with klist that your login has not expired", service, err)
	}
	return i, nil
}

// LoadConfig reads a krb5.conf, without the directives that gokrb5 does not support.
func LoadConfig(path string) (*config.Config, error) {
	conf, err := config.Load(path)
	if err != nil && !errors.As(err, new(config.UnsupportedDirective)) {
		return nil, err
	}
	return conf, nil
}

// Open starts one login, in which the service must prove itself.
func (i Initiator) Open() (*sasl.Ticket, error) {
	a, err := types.NewAuthenticator(i.Realm, i.Name)
	if err != nil {
		return nil, err
	}
	const bindingsSize, gssProtected = 16, 4 | 8 | 16 | 32 // replay, sequence, confidentiality, integrity
	a.Cksum = types.Checksum{CksumType: chksumtype.GSSAPI, Checksum: make([]byte, gssChecksumSize)}
	a.Cksum.Checksum[0], a.Cksum.Checksum[gssFlagsAt] = bindingsSize, gssMutual|gssProtected
	request, err := messages.NewAPReq(i.Ticket, i.Key, a)
	if err != nil {
		return nil, err
	}
	types.SetFlag(&request.APOptions, flags.APOptionMutualRequired)
	body, err := request.Marshal()
	if err != nil {
		return nil, err
	}
	token, err := frame(oidKerberos, slices.Concat(idRequest, body))
	return &sasl.Ticket{Token: token, Verify: func(reply []byte) (sasl.Context, error) {
		c, err := i.verify(a, reply)
		if err != nil {
			return nil, fmt.Errorf("the server did not prove that it is %s: %w", principalName(i.Ticket.SName, i.Ticket.Realm), err)
		}
		return c, nil
	}}, err
}

func (i Initiator) verify(sent types.Authenticator, token []byte) (c *Context, err error) {
	defer contain(&err)
	_, body, err := unframe(token)
	if err != nil {
		return nil, err
	}
	var reply messages.APRep
	if err := reply.Unmarshal(bytes.TrimPrefix(body, idReply)); err != nil {
		return nil, err
	}
	plain, err := crypto.DecryptEncPart(reply.EncPart, i.Key, keyusage.AP_REP_ENCPART)
	if err != nil {
		return nil, err
	}
	var part messages.EncAPRepPart
	if err := part.Unmarshal(plain); err != nil {
		return nil, err
	}
	if part.CTime.Unix() != sent.CTime.Unix() || part.Cusec != sent.Cusec {
		return nil, errors.New("its answer is to another login")
	}
	if c, err = acceptorContext(i.Key, sent.SeqNumber, part); err == nil {
		c.in, c.out = c.out, c.in
	}
	return c, err
}
