package transport

import (
	"context"
	"errors"
	"fmt"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sasl"
)

// logIn authenticates a binary connection. The layer is nil unless GSSAPI protects its messages.
func (c *conn) logIn() (auth.Principal, *sasl.Layer, error) {
	l := c.listener
	ctx, cancel := context.WithDeadline(c.ctx, c.deadline)
	defer cancel()

	if c.protocol == bareProtocol {
		if l.login.Open() {
			return auth.Principal{Address: c.client.Address}, nil, nil
		}
		login, err := l.login.Unnamed(ctx, c.client)
		return login.Principal, nil, err
	}

	var login auth.Login
	plain := sasl.Plain(func(user, password string) (err error) {
		login, err = l.login.Password(ctx, c.client, user, password)
		return err
	})
	gssapi := &sasl.GSSAPI{Offer: l.QOP, Accept: func(token []byte) (sasl.Accepted, error) {
		who, client, err := l.login.Ticket(ctx, c.client, token)
		login = who
		return sasl.Accepted{Context: client.Context, Reply: client.Reply, Names: []string{client.Principal, client.User}}, err
	}}
	err := sasl.Negotiate(c.reader, c.stream, func(name string) (sasl.Mechanism, error) {
		switch {
		case name == "PLAIN" && (l.login.Open() || l.login.AcceptsSecrets() || l.login.Accepts(auth.Certificate)):
			return plain, nil
		case name == "PLAIN":
			return nil, errors.New("this listener accepts only Kerberos: add principal=SERVICE/HOST@REALM to the JDBC URL")
		case name == "GSSAPI" && l.login.Accepts(auth.Kerberos):
			return gssapi, nil
		case name == "GSSAPI":
			return nil, errors.New("this listener does not accept Kerberos: remove principal= from the JDBC URL")
		}
		return nil, fmt.Errorf("the SASL mechanism %.40q is not supported: use PLAIN or GSSAPI", name)
	})
	return login.Principal, gssapi.Layer(), err
}
