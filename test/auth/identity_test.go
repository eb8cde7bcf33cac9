//go:build linux

package auth

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/go-ldap/ldap/v3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

func (s *site) openAs(t *testing.T, transport hs2client.Transport, user, actAs string) (*hs2client.Session, error) {
	t.Helper()
	o := hs2client.Options{User: user, Password: passwordOf(user), Transport: transport}
	if actAs != "" {
		o.Config = map[string]string{"hive.server2.proxy.user": actAs}
	}
	session, err := s.open(t, o)
	if err == nil {
		t.Cleanup(func() { _ = session.Close(context.WithoutCancel(t.Context())) })
	}
	return session, err
}

func (s *site) session(t *testing.T, transport hs2client.Transport, user, actAs string) *hs2client.Session {
	t.Helper()
	session, err := s.openAs(t, transport, user, actAs)
	require.NoError(t, err)
	return session
}

// over returns a session's handle in the hands of another connection.
func over(other, session *hs2client.Session) *hs2client.Session {
	moved := *session
	moved.Conn = other.Conn
	return &moved
}

func (s *site) testHandles(t *testing.T) {
	ctx, alice := t.Context(), s.session(t, hs2client.Binary, "alice", "")
	for _, transport := range []hs2client.Transport{hs2client.Binary, hs2client.HTTP} {
		operation, err := alice.Start(ctx, "SELECT 'private'")
		require.NoError(t, err)

		// Not even someone who may act as alice.
		for _, thief := range []*hs2client.Session{s.session(t, transport, "bob", ""), s.session(t, transport, "hue", "alice")} {
			_, err = over(thief, alice).Query(ctx, "SELECT 1")
			assert.ErrorContains(t, err, "Invalid SessionHandle")
			stolen := &hs2client.Operation{Conn: thief.Conn, Handle: operation.Handle}
			_, errStatus := stolen.Status(ctx)
			_, errRows := stolen.Next(ctx)
			_, errColumns := stolen.Columns(ctx)
			for _, err := range []error{errStatus, errRows, errColumns, stolen.Cancel(ctx), stolen.Close(ctx)} {
				assert.ErrorContains(t, err, "Invalid OperationHandle")
			}
			assert.ErrorContains(t, over(thief, alice).Close(ctx), "Invalid SessionHandle")
		}

		operation.Conn = s.session(t, transport, "alice", "").Conn
		rows, err := operation.Collect(ctx)
		require.NoError(t, err, "her handles are unharmed, and work on her other connections")
		assert.Equal(t, [][]any{{"private"}}, rows)
	}
}

func (s *site) testImpersonation(t *testing.T) {
	for _, transport := range []hs2client.Transport{hs2client.Binary, hs2client.HTTP} {
		hue := s.session(t, transport, "hue", "alice")
		assert.Equal(t, [][]any{{"alice"}}, stack.Query(t, hue, "SELECT current_user()"))
		_, err := over(s.session(t, transport, "alice", ""), hue).Query(t.Context(), "SELECT 1")
		assert.ErrorContains(t, err, "Invalid SessionHandle", "the session is hue's")

		// Outside the rule's group, with no rule, and from outside the rule's network.
		for user, actAs := range map[string]string{"hue": "bob", "bob": "alice", "dave": "alice"} {
			before := len(s.Log())
			_, err := s.openAs(t, transport, user, actAs)
			refusal := user + " may not act as " + actAs + " from 127.0.0.1"
			assert.ErrorContains(t, err, refusal)
			assert.Contains(t, s.Log()[before:], refusal)
		}
	}
	sessions, err := s.API.Sessions(t.Context())
	require.NoError(t, err)
	assert.True(t, slices.ContainsFunc(sessions, func(session api.Session) bool {
		return session.User == "alice" && session.AuthenticatedUser == "hue" && session.ClientAddress == "127.0.0.1"
	}), "%+v", sessions)
}

func (s *site) testRevocation(t *testing.T) {
	alice, hue, bob := s.session(t, hs2client.HTTP, "alice", ""), s.session(t, hs2client.Binary, "hue", "alice"), s.session(t, hs2client.Binary, "bob", "")
	awaitRefusal := func(session *hs2client.Session, want string) {
		await(t, want, func() bool {
			_, err := session.Query(t.Context(), "SELECT 1")
			return err != nil && strings.Contains(err.Error(), want)
		})
	}
	admin, err := ldap.DialURL(s.directory.ldaps, ldap.DialWithTLSConfig(s.ca.Client(nil)))
	require.NoError(t, err)
	defer admin.Close()
	require.NoError(t, admin.Bind("cn=gateway,dc=test", passwordOf("gateway")))
	change := ldap.NewModifyRequest("cn=analysts,ou=groups,dc=test", nil)
	change.Delete("member", []string{"uid=alice,ou=people,dc=test"})
	require.NoError(t, admin.Modify(change))

	awaitRefusal(alice, "no share policy")
	awaitRefusal(hue, "may not act as alice")
	stack.Query(t, bob, "SELECT 1")
	s.directory.stop()
	awaitRefusal(bob, "look up the groups")
}
