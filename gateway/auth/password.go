package auth

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

// passwordChecker is a place that knows passwords.
type passwordChecker interface {
	// checkPassword returns the user's name as that place spells it. The error is errUnknownUser if
	// another place may know the user, and an outageError if there was no answer.
	checkPassword(ctx context.Context, user, password string) (string, error)
}

var errUnknownUser = errors.New("no such user")

// Password logs in a client that sent a name and a password. For many drivers that is all they can
// send, so an OIDC token may stand in for the password, and a client with a certificate may send
// its certificate's name or none.
func (a *Authenticator) Password(ctx context.Context, c Client, user, password string) (Login, error) {
	return a.password(ctx, c, user, password, a.checkPassword)
}

// RepeatedPassword is [Authenticator.Password] for clients that send their password with every
// request. It remembers a right password for a minute.
func (a *Authenticator) RepeatedPassword(ctx context.Context, c Client, user, password string) (Login, error) {
	return a.password(ctx, c, user, password, func(ctx context.Context, user, password string) (Login, error) {
		key := a.recent.key(user, password)
		if r, ok := a.recent.logins.Get(key); ok && time.Since(r.checked) < recentLife && a.Accepts(r.Method) {
			return r.Login, nil
		}
		login, err := a.checkPassword(ctx, user, password)
		if err == nil {
			a.recent.logins.Add(key, recentLogin{login, time.Now()})
		}
		return login, err
	})
}

func (a *Authenticator) password(ctx context.Context, c Client, user, password string, check func(context.Context, string, string) (Login, error)) (Login, error) {
	switch {
	case a.Open():
		return a.trust(c, user)
	case a.oidc != nil && IsToken(password):
		return a.Token(ctx, c, password)
	case a.Accepts(Certificate) && c.Certificate != nil && (user == "" || user == anonymous || user == c.Certificate.Subject.CommonName):
		return a.Unnamed(ctx, c)
	}
	return a.attempt(ctx, c, "password", user, func() (Login, error) {
		if err := CheckName(user); err != nil {
			return Login{}, err
		}
		// LDAP takes an empty password as an anonymous bind, which succeeds.
		if password == "" {
			return Login{}, errors.New("the password is empty")
		}
		return check(ctx, user, password)
	})
}

// checkPassword asks each place in turn until one knows the user, and that one's answer is final.
// So is an outage, or a namesake further down could take the user's place during it.
func (a *Authenticator) checkPassword(ctx context.Context, user, password string) (Login, error) {
	err := errors.New("this listener accepts no passwords")
	for _, m := range a.methods {
		checker, ok := a.passwords[m]
		if !ok {
			continue
		}
		var name string
		if name, err = checker.checkPassword(ctx, user, password); err == nil {
			return Login{Principal: Principal{Name: name}, Method: m}, nil
		}
		if err = fmt.Errorf("%s: %w", m, err); !errors.Is(err, errUnknownUser) {
			break
		}
	}
	return Login{}, err
}

// IsToken reports whether text has the shape of a signed JWT.
func IsToken(text string) bool {
	return strings.HasPrefix(text, "ey") && strings.Count(text, ".") == 2 && len(text) > 80
}

const (
	recentLife = time.Minute
	recentSize = 10_000
)

// recentPasswords holds logins under a keyed hash of their credentials, never the passwords.
type recentPasswords struct {
	secret []byte
	logins *lru.Cache[[sha256.Size]byte, recentLogin]
}

type recentLogin struct {
	Login
	checked time.Time
}

func newRecentPasswords() *recentPasswords {
	return &recentPasswords{secret: []byte(rand.Text()), logins: newLRU[[sha256.Size]byte, recentLogin](recentSize)}
}

func (r *recentPasswords) key(user, password string) [sha256.Size]byte {
	h := hmac.New(sha256.New, r.secret)
	h.Write([]byte(user + "\x00" + password)) // a checked name holds no NUL
	return [sha256.Size]byte(h.Sum(nil))
}
