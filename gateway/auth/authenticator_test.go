package auth

import (
	"bytes"
	"context"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
	"golang.org/x/crypto/bcrypt"
)

var (
	here  = Client{Address: netip.MustParseAddr("192.0.2.1")}
	there = Client{Address: netip.MustParseAddr("192.0.2.2")}
)

func newAuthenticator(tb testing.TB, s Settings) (*Authenticator, *bytes.Buffer) {
	tb.Helper()
	var log bytes.Buffer
	a, err := New(s, slog.New(slog.NewTextHandler(&log, nil)))
	require.NoError(tb, err)
	return a, &log
}

// writePasswords writes a file as a Windows editor would, with the hashes that htpasswd makes.
func writePasswords(t *testing.T, path string, passwords map[string]string) string {
	t.Helper()
	text := []byte("\ufeff# the team\r\n\r\n")
	for user, password := range passwords {
		hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
		require.NoError(t, err)
		text = fmt.Appendf(text, "%s:$2y%s\r\n", user, hash[3:])
	}
	require.NoError(t, os.WriteFile(path, text, 0o600))
	return path
}

func alicesFile(t *testing.T) string {
	t.Helper()
	return writePasswords(t, filepath.Join(t.TempDir(), "passwords"), map[string]string{"alice": "right"})
}

type checkerFunc func(user, password string) error

func (f checkerFunc) checkPassword(_ context.Context, user, password string) (string, error) {
	return user, f(user, password)
}

func (a *Authenticator) with(m Method, check checkerFunc) {
	a.methods, a.passwords[m] = append(a.methods, m), check
}

func TestPasswordFile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := alicesFile(t)
		a, log := newAuthenticator(t, Settings{PasswordFile: path})
		login, err := a.Password(t.Context(), here, "alice", "right")
		require.NoError(t, err)
		assert.Equal(t, Login{Principal: Principal{Name: "alice", Address: here.Address}, Method: PasswordFile}, login)

		for _, wrong := range [][2]string{{"alice", "hunter2"}, {"alice", ""}, {"bob", "right"}, {"", "right"}} {
			_, err = a.Password(t.Context(), here, wrong[0], wrong[1])
			assert.Same(t, ErrDenied, err, wrong)
		}
		assert.Contains(t, log.String(), `user=alice client=192.0.2.1 outcome=rejected cause="password_file: wrong password"`)
		assert.NotContains(t, log.String(), "hunter2")
		assert.Equal(t, 4.0, testutil.ToFloat64(a.logins.WithLabelValues("password", "rejected")))

		writePasswords(t, path, map[string]string{"bob": "new"})
		time.Sleep(time.Second)
		_, err = a.Password(t.Context(), here, "alice", "right")
		require.Error(t, err)
		_, err = a.Password(t.Context(), here, "bob", "new")
		require.NoError(t, err)
	})
}

func TestBadPasswordFileIsNamedByLineWithoutItsText(t *testing.T) {
	_, err := parsePasswordFile([][]byte{[]byte("\nalice:hunter2")})
	require.ErrorContains(t, err, "line 2 is not a user, a colon and a bcrypt hash")
	assert.NotContains(t, err.Error(), "hunter2")
	line := "alice:$2y$05$" + strings.Repeat("a", 53) + "\n"
	_, err = parsePasswordFile([][]byte{[]byte(line + line)})
	assert.ErrorContains(t, err, "line 2 repeats")
}

func TestTheFirstPlaceThatKnowsAUserDecides(t *testing.T) {
	a, _ := newAuthenticator(t, Settings{PasswordFile: alicesFile(t)})
	verdict := errUnknownUser
	a.with(LDAP, func(string, string) error { return verdict })
	a.with(Saslauthd, func(string, string) error { return nil })

	_, err := a.Password(t.Context(), here, "alice", "her namesake's")
	require.Error(t, err)
	login, err := a.Password(t.Context(), here, "bob", "any")
	require.NoError(t, err)
	assert.Equal(t, Saslauthd, login.Method)

	verdict = outageError{errors.New("down")}
	_, err = a.Password(t.Context(), here, "bob", "any")
	require.Error(t, err)

	view, err := a.Only([]Method{Saslauthd})
	require.NoError(t, err)
	login, err = view.Password(t.Context(), here, "alice", "her namesake's")
	require.NoError(t, err)
	assert.Equal(t, Saslauthd, login.Method)
}

func TestRepeatedPasswordIsRememberedBrieflyAndStillThrottled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a, _ := newAuthenticator(t, Settings{})
		checks := 0
		a.with(LDAP, func(_, password string) error {
			if checks++; password != "right" {
				return errors.New("wrong")
			}
			return nil
		})
		try := func(password string) error {
			_, err := a.RepeatedPassword(t.Context(), here, "alice", password)
			return err
		}
		require.NoError(t, errors.Join(try("right"), try("right")))
		assert.Equal(t, 1, checks)
		time.Sleep(recentLife)
		require.NoError(t, try("right"))
		assert.Equal(t, 2, checks)

		for range defaultFailuresPerUser {
			require.Error(t, try("guess"))
		}
		assert.Error(t, try("right"), "the memory would confirm guesses at any rate")
	})
}

func TestCertificateLogsInOnlyItsSubject(t *testing.T) {
	holder := Client{Address: here.Address, Certificate: &x509.Certificate{Subject: pkix.Name{CommonName: "etl"}}}
	a, _ := newAuthenticator(t, Settings{Certificate: true, PasswordFile: alicesFile(t)})
	for _, tt := range [][3]string{{"anonymous", "anonymous", "etl"}, {"etl", "x", "etl"}, {"alice", "right", "alice"}, {"alice", "x", ""}} {
		login, _ := a.Password(t.Context(), holder, tt[0], tt[1])
		assert.Equal(t, tt[2], login.Name, tt)
	}
	_, err := a.Unnamed(t.Context(), here)
	require.Error(t, err)

	a, _ = newAuthenticator(t, Settings{PasswordFile: alicesFile(t)})
	_, err = a.Password(t.Context(), holder, "etl", "x")
	require.Error(t, err, "the method is off")
}

func TestBadSettingsNameTheirCause(t *testing.T) {
	const ldaps = "ldap: {urls: ['ldaps://h'], "
	for text, want := range map[string]string{
		"password_file: /nonexistent/passwords":                  "authentication.password_file: open /nonexistent/passwords",
		"kerberos: {}":                                           "authentication.kerberos: set keytab and principals",
		"saslauthd: {}":                                          "set socket",
		"oidc: {issuer: 'https://h'}":                            "set issuer and audience",
		"oidc: {issuer: 'http://h', audience: k}":                "must be an https URL",
		"throttle: {failures_per_user: -1}":                      "at least 1",
		"ldap: {}":                                               "set urls",
		"ldap: {urls: ['ldap://h'], user_base_dn: dc=x}":         "in the clear",
		"ldap: {urls: [h], user_base_dn: dc=x}":                  "is not a URL",
		ldaps + "}":                                              "set one of user_dn",
		ldaps + "user_dn: 'uid=%s'}":                             "must contain {user}",
		ldaps + "user_base_dn: people}":                          "is not a DN",
		ldaps + "user_base_dn: dc=x, user_filter: 'uid={user}'}": "the filter",
		ldaps + "user_base_dn: dc=x, group_filter: (cn=*)}":      "the same groups",
		ldaps + "user_base_dn: dc=x, bind_dn: cn=k}":             "set both bind_dn",
	} {
		var s Settings
		require.NoError(t, yaml.Unmarshal([]byte(text), &s))
		_, err := New(s, slog.New(slog.DiscardHandler))
		assert.ErrorContains(t, err, want, text)
	}
}
