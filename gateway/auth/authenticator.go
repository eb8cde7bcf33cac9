package auth

import (
	"cmp"
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth/kerberos"
)

// ErrDenied is all that a client learns of a failed login. The cause goes to the log.
var ErrDenied = errors.New("authentication failed")

const (
	anonymous   = "anonymous" // what drivers send when they are given no user
	maxNameSize = 256
)

// Client is what a transport knows of its peer before a login.
type Client struct {
	Address     netip.Addr
	Certificate *x509.Certificate // verified by TLS, or nil
}

// Login is a successful authentication.
type Login struct {
	Principal
	Method  Method    // empty if no method is configured
	Expires time.Time // of the ticket, token or certificate; zero for a password
}

// Authenticator checks credentials, and throttles, counts and logs the failures. It is safe for
// concurrent use.
type Authenticator struct {
	methods []Method

	passwords map[Method]passwordChecker
	ldap      *ldapDirectory
	oidc      *oidcVerifier
	kerberos  *kerberos.Acceptor

	recent   *recentPasswords
	throttle *throttle
	logins   *prometheus.CounterVec
	log      *slog.Logger
}

// New checks s and reads the files that it names. It contacts no server, so a gateway starts
// while its directory is down.
func New(s Settings, log *slog.Logger) (*Authenticator, error) {
	a := &Authenticator{passwords: map[Method]passwordChecker{}, recent: newRecentPasswords(), logins: newLoginCounter(), log: log}
	var problems []error
	enable := func(m Method, err error) {
		a.methods = append(a.methods, m)
		if err != nil {
			problems = append(problems, fmt.Errorf("authentication.%s: %w", m, err))
		}
	}
	var err error
	if a.throttle, err = newThrottle(s.Throttle); err != nil {
		return nil, fmt.Errorf("authentication.throttle: %w", err)
	}
	// Passwords are tried in this order.
	if s.PasswordFile != "" {
		a.passwords[PasswordFile], err = openPasswordFile(s.PasswordFile, log)
		enable(PasswordFile, err)
	}
	if s.LDAP != nil {
		a.ldap, err = newLDAP(*s.LDAP, log)
		a.passwords[LDAP] = a.ldap
		enable(LDAP, err)
	}
	if s.Saslauthd != nil {
		a.passwords[Saslauthd] = s.Saslauthd
		enable(Saslauthd, s.Saslauthd.validate())
	}
	if s.OIDC != nil {
		a.oidc, err = newOIDC(*s.OIDC, log)
		enable(OIDC, err)
	}
	if s.Kerberos != nil {
		a.kerberos, err = kerberos.New(*s.Kerberos, log)
		enable(Kerberos, err)
	}
	if s.Certificate {
		enable(Certificate, nil)
	}
	if problems != nil {
		return nil, errors.Join(problems...)
	}
	return a, nil
}

// Only returns a view of a that accepts just the given methods, or all if methods is nil. Views
// share a's throttle, counts and replay cache.
func (a *Authenticator) Only(methods []Method) (*Authenticator, error) {
	if methods == nil {
		return a, nil
	}
	if len(methods) == 0 {
		return nil, errors.New("an empty list lets nobody in: omit it to accept every configured method")
	}
	for _, m := range methods {
		if !a.Accepts(m) {
			return nil, fmt.Errorf("%q is not configured under authentication, which has %v", m, a.methods)
		}
	}
	view := *a
	view.methods = slices.DeleteFunc(slices.Clone(a.methods), func(m Method) bool { return !slices.Contains(methods, m) })
	return &view, nil
}

// Open reports whether no method is configured, so that clients are whoever they say they are.
func (a *Authenticator) Open() bool { return len(a.methods) == 0 }

// Accepts reports whether any of the methods is on.
func (a *Authenticator) Accepts(methods ...Method) bool {
	return slices.ContainsFunc(methods, func(m Method) bool { return slices.Contains(a.methods, m) })
}

// AcceptsSecrets reports whether clients send passwords or tokens, which need TLS.
func (a *Authenticator) AcceptsSecrets() bool { return a.Accepts(PasswordFile, LDAP, Saslauthd, OIDC) }

// Token logs in the bearer of an OIDC token.
func (a *Authenticator) Token(ctx context.Context, c Client, token string) (Login, error) {
	return a.attempt(ctx, c, "token", "", func() (Login, error) {
		if !a.Accepts(OIDC) {
			return Login{}, errors.New("this listener does not accept oidc")
		}
		return a.oidc.verify(ctx, token)
	})
}

// Ticket logs in the sender of a Kerberos token.
func (a *Authenticator) Ticket(ctx context.Context, c Client, token []byte) (Login, kerberos.Client, error) {
	var client kerberos.Client
	login, err := a.attempt(ctx, c, "ticket", "", func() (_ Login, err error) {
		if !a.Accepts(Kerberos) {
			return Login{}, errors.New("this listener does not accept kerberos")
		}
		if client, err = a.kerberos.Accept(token); err != nil {
			return Login{Principal: Principal{Name: client.Principal}}, err
		}
		return Login{Principal: Principal{Name: client.User}, Method: Kerberos, Expires: client.Expires}, nil
	})
	return login, client, err
}

// Unnamed logs in a client that sent no credentials: by its certificate, or as "anonymous" if no
// method is configured.
func (a *Authenticator) Unnamed(ctx context.Context, c Client) (Login, error) {
	if a.Open() {
		return a.trust(c, anonymous)
	}
	return a.attempt(ctx, c, "certificate", "", func() (Login, error) {
		if !a.Accepts(Certificate) || c.Certificate == nil {
			return Login{}, errors.New("the client sent no credentials")
		}
		return Login{Principal: Principal{Name: c.Certificate.Subject.CommonName}, Method: Certificate, Expires: c.Certificate.NotAfter}, nil
	})
}

// trust takes a client's word for its name. There is no secret to keep, so the error is specific.
func (a *Authenticator) trust(c Client, name string) (Login, error) {
	name = cmp.Or(name, anonymous)
	if err := CheckName(name); err != nil {
		return Login{}, err
	}
	return Login{Principal: Principal{Name: name, Address: c.Address}}, nil
}

// attempt runs one check of a kind of credential under the throttle, and records the outcome. On
// failure, check may return a name for the log.
func (a *Authenticator) attempt(ctx context.Context, c Client, credential, user string, check func() (Login, error)) (Login, error) {
	login, err := a.throttle.run(ctx, c.Address, credential, user, func() (Login, error) {
		login, err := check()
		if err == nil {
			err = CheckName(login.Name)
		}
		return login, err
	})
	result := outcomeOf(err)
	a.logins.WithLabelValues(credential, string(result)).Inc()
	if err != nil {
		a.log.Warn("login failed", "credential", credential, "user", fmt.Sprintf("%.*s", maxNameSize, cmp.Or(login.Name, user)),
			"client", c.Address, "outcome", result, "cause", err)
		return Login{}, ErrDenied
	}
	a.log.Debug("login", "method", login.Method, "user", login.Name, "client", c.Address)
	login.Address = c.Address
	return login, nil
}

// CheckName refuses text that cannot be a user's name.
func CheckName(name string) error {
	if name == "" || len(name) > maxNameSize || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("a user name must be 1 to %d bytes of UTF-8 without control characters", maxNameSize)
	}
	return nil
}
